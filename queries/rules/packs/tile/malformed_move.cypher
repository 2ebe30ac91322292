// id: tile/malformed-move
// title: A view, assemble or conversion is malformed
// severity: error
// at: before:GenerateMoveOp
// examines: VIEW, ASSEMBLE, CONVERT
MATCH (op:Op) WHERE op.name IN ['VIEW', 'ASSEMBLE', 'CONVERT']
WITH op, head([(tensor:Tensor)-[:FLOWS_TO]->(op) | tensor]) AS input, head([(op)-[:FLOWS_TO]->(tensor:Tensor) | tensor]) AS output
WITH op, CASE
  WHEN op.layout IS NULL THEN 'has no attr'
  WHEN size(op.inputs) <> 1 OR size(op.outputs) <> 1 THEN 'needs one input and one output'
  WHEN op.name = 'VIEW' AND NOT (output)-[:FLOWS_TO]->() THEN 'has no reader'
  WHEN op.name = 'CONVERT' AND input.space = output.space THEN 'stays in ' + input.space
  WHEN op.name = 'CONVERT' AND input.shape <> output.shape THEN 'changes the shape'
END AS message
WHERE message IS NOT NULL
RETURN op, message
