// id: tile/memory-range
// title: An on-chip tensor doesn't fit the memory that it was given
// severity: error
// at: OoOSchedule
MATCH (leaf:Function {graph: 'leaf'})-[:CONTAINS]->(:Block)-[:CONTAINS]->(tensor:Tensor)
WHERE tensor.space IN ['UB', 'L1', 'L0A', 'L0B', 'L0C']
WITH tensor, coalesce(tensor.mem_range[1] - tensor.mem_range[0], 0) AS allocated_bytes
WHERE allocated_bytes <= 0 OR allocated_bytes < tensor.bytes
RETURN tensor, 'tensor ' + tensor.magic + ' has ' + allocated_bytes + ' bytes of ' + tensor.space + coalesce(', and needs ' + tensor.bytes, '') AS message
