// id: tile/unmarked-boundary
// title: A tensor that leaves its subgraph is not marked as a boundary
// severity: error
// at: before:SubgraphToFunction
// Only released versions write the boundary flag. Later versions compute it, so there is nothing to check.
MATCH (tensor:Tensor {boundary: false})
WITH tensor, [(producer:Op)-[:FLOWS_TO]->(tensor) | producer] AS producers, [(tensor)-[:FLOWS_TO]->(reader:Op) | reader] AS readers
WHERE (tensor.space = 'DEVICE_DDR' AND any(producer IN producers WHERE producer.name <> 'VIEW'))
  OR any(reader IN readers WHERE reader.subgraph <> producers[0].subgraph)
  OR any(producer IN producers WHERE producer.name = 'COPY_OUT') OR any(reader IN readers WHERE reader.name = 'COPY_IN')
RETURN tensor, 'tensor ' + tensor.magic + ' leaves its subgraph, and subgraph_boundary is false' AS message
