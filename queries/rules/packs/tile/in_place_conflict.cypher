// id: tile/in-place-conflict
// title: A tensor that is updated in place has another reader
// severity: warning
// at: before:ExpandFunction
// examines: INDEX_OUTCAST
// Upstream also warns about any shared tensor that a VIEW or RESHAPE reads. Correct kernels do that, so it is not reported.
MATCH (update:Op {name: 'INDEX_OUTCAST'})<-[:FLOWS_TO {operand: 2}]-(tensor:Tensor)-[:FLOWS_TO]->(reader:Op)
WHERE reader <> update
WITH update, tensor, min(reader.magic) AS reader_magic
RETURN update, 'updates tensor ' + tensor.magic + ' in place, and op ' + reader_magic + ' reads it too' AS message
