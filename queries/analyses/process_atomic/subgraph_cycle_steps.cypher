// id: process-atomic/subgraph-cycle-steps
// title: For each subgraph on a cycle, its first op that reads a tensor which its predecessor writes
// parameters: $units (ids), $predecessors (the predecessor's order, by function id and subgraph order, both as strings)
MATCH (function:Function:Unit) WHERE function.id IN $units
MATCH (function)-[:CONTAINS]->(source:Subgraph)-[:FEEDS]->(target:Subgraph)
WHERE source.order = $predecessors[toString(function.id)][toString(target.order)]
WITH function, collect([target.index, source.index, target.order]) AS edges, collect(target.index) AS target_indices
MATCH (function)-[:CONTAINS]->(:Block)-[:CONTAINS]->(reader:Op) WHERE reader.subgraph IN target_indices
WITH function, reader, head([edge IN edges WHERE edge[0] = reader.subgraph]) AS edge
MATCH (writer:Op)-[:FLOWS_TO]->(tensor:Tensor)-[:FLOWS_TO]->(reader)
WHERE writer.subgraph = edge[1] AND NOT EXISTS { (local_writer:Op)-[:FLOWS_TO]->(tensor) WHERE local_writer.subgraph = reader.subgraph }
WITH function, edge, reader, tensor ORDER BY reader.order, tensor.order
WITH function, edge, head(collect([reader.magic, reader.name, reader.loc, tensor.magic, reader.subgraph])) AS step
RETURN collect([function.id, edge[2], step]) AS steps
