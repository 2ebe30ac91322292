// id: tile/stranded-move
// title: A move is cut off from the op that it serves
// severity: error
// at: GraphPartition
// An assemble or copy-out shares a subgraph with a producer of its input, and a view or copy-in with a reader.
MATCH (op:Op) WHERE op.name IN ['ASSEMBLE', 'CONTRACT', 'COPY_OUT', 'VIEW', 'SLICE', 'COPY_IN']
WITH op, op.name IN ['VIEW', 'SLICE', 'COPY_IN'] AS is_load
WITH op, is_load, CASE WHEN is_load THEN [(op)-[:FLOWS_TO]->(:Tensor)-[:FLOWS_TO]->(reader:Op) | reader.subgraph]
  ELSE [(producer:Op)-[:FLOWS_TO]->(:Tensor)-[:FLOWS_TO]->(op) | producer.subgraph] END AS neighbor_subgraphs
WHERE neighbor_subgraphs <> [] AND NOT op.subgraph IN neighbor_subgraphs
RETURN op, 'has no ' + CASE WHEN is_load THEN 'reader' ELSE 'producer' END + ' in its subgraph ' + op.subgraph AS message
