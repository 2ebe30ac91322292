// id: tile/leftover-move
// title: A move between memories was not turned into a copy
// severity: error
// at: GenerateMoveOp, before:PreGraphProcess
MATCH (op:Op) WHERE op.name IN ['CONVERT', 'DUPLICATE', 'VIEW', 'ASSEMBLE', 'RESHAPE']
WITH op, head([(tensor:Tensor)-[:FLOWS_TO]->(op) | tensor.space]) AS source, head([(op)-[:FLOWS_TO]->(tensor:Tensor) | tensor.space]) AS target
WITH op, CASE
  WHEN op.name IN ['CONVERT', 'DUPLICATE'] THEN 'no ' + op.name + ' may be left'
  WHEN size(op.inputs) <> 1 OR size(op.outputs) <> 1 THEN 'needs one input and one output'
  WHEN source <> target THEN 'goes from ' + source + ' to ' + target + ', and only a copy can'
END AS message
WHERE message IS NOT NULL
RETURN op, message
