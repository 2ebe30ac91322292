// id: tile/subgraph-order
// title: A subgraph reads what a later one makes
// severity: error
// at: before:SubgraphToFunction
MATCH (producer:Op)-[:FLOWS_TO]->(tensor:Tensor)-[:FLOWS_TO]->(reader:Op)
WHERE producer.subgraph > reader.subgraph
WITH reader, tensor, max(producer.subgraph) AS producer_subgraph
RETURN reader, 'reads tensor ' + tensor.magic + ' in subgraph ' + reader.subgraph + ', and subgraph ' + producer_subgraph + ' makes it' AS message
