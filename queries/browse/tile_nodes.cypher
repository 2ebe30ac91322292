// id: browse/tile_nodes
// title: The ops of a tile function, or of one of its subgraphs, with their tensors; and the function's subgraphs
// parameters: $unit (id), $subgraph (index, or null), $max_nodes
MATCH (unit:Unit {id: $unit})
CALL (unit) {
  MATCH (unit)-[:CONTAINS]->(:Block)-[:CONTAINS]->(op:Op) WHERE $subgraph IS NULL OR op.subgraph = $subgraph
  UNWIND [op] + [(op)-[:FLOWS_TO|WRITES]-(tensor) | tensor] AS node
  WITH DISTINCT node
  RETURN count(node) AS node_count, collect(elementId(node))[..$max_nodes] AS nodes
}
RETURN node_count, nodes, COLLECT { MATCH (unit)-[:CONTAINS]->(subgraph:Subgraph) RETURN elementId(subgraph) } AS subgraphs
