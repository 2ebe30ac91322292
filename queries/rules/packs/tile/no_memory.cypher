// id: tile/no-memory
// title: A tensor has no memory type
// severity: error
// at: AssignMemoryType
MATCH (tensor:Tensor)
WHERE tensor.space IS NULL AND (tensor)-[:FLOWS_TO]-()
RETURN tensor, 'tensor ' + tensor.magic + ' was given no memory' AS message
