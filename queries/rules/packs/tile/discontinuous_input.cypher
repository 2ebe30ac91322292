// id: tile/discontinuous-input
// title: A raw tensor is assembled only in part, or with its pieces moved
// severity: error
// at: InferDiscontinuousInput
// examines: ASSEMBLE, CONTRACT
// The tiles of one raw tensor that are assembled into a tensor must add up to its size, and have the same offset shift.
MATCH (raw:Buffer)<-[:VIEW_OF]-(source:Tensor)-[:FLOWS_TO]->(assemble:Op)-[:FLOWS_TO]->(tensor:Tensor)
WHERE assemble.name IN ['ASSEMBLE', 'CONTRACT']
WITH tensor, raw, sum(source.bytes) AS bytes, count(source.bytes) = count(*) AS is_static,
  count(DISTINCT [axis IN range(0, size(source.offset) - 1) | assemble.attr_offset[axis] - source.offset[axis]]) AS shift_count
WHERE (shift_count > 1 OR (is_static AND bytes <> raw.bytes))
  AND NOT EXISTS { (producer:Op)-[:FLOWS_TO]->(tensor) WHERE NOT producer.name IN ['ASSEMBLE', 'CONTRACT'] }
RETURN tensor, 'tensor ' + tensor.magic + CASE WHEN shift_count > 1 THEN ' takes pieces of ' + raw.name + ' from different distances'
  ELSE ' takes ' + bytes + ' of the ' + raw.bytes + ' bytes of ' + raw.name END AS message
