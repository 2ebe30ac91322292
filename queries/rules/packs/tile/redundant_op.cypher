// id: tile/redundant-op
// title: A copy or view that changes nothing is left
// severity: error
// at: RemoveRedundantOp
// examines: REGISTER_COPY, VIEW
// Upstream's rule for ASSEMBLE has exemptions that cannot be evaluated on a dump, so it is omitted.
MATCH (input:Tensor)-[:FLOWS_TO]->(op:Op)-[:FLOWS_TO]->(output:Tensor)
WHERE (op.name = 'REGISTER_COPY' OR (op.name = 'VIEW' AND op.attr_valid_shape = []))
  AND input.shape = output.shape AND input.space = output.space AND NOT -1 IN input.shape
RETURN op, 'changes neither shape nor memory' AS message
