// id: tile/offset-rank
// title: A view's or copy's offset doesn't have its input's rank
// severity: error
// at: before:CommonOperationEliminate
MATCH (op:Op) WHERE (op.layout = 'view' OR (op.layout = 'copy' AND NOT op.attr_is_out)) AND op.name <> 'SHMEM_LOAD'
WITH op, size(coalesce(op.attr_offset, op.attr_dyn_offset)) AS offset_count, head([(tensor:Tensor)-[:FLOWS_TO]->(op) | size(tensor.offset)]) AS rank
WHERE size(op.inputs) <> 1 OR offset_count <> rank
RETURN op, CASE size(op.inputs) WHEN 1 THEN 'has ' + offset_count + ' offsets for an input of rank ' + rank ELSE 'needs one input' END AS message
