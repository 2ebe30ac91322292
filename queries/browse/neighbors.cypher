// id: browse/neighbors
// title: The neighbors of some nodes, preferring those that are nearest in the text
// parameters: $nodes (element ids), $max_neighbors (per node)
UNWIND $nodes AS element_id
MATCH (node) WHERE elementId(node) = element_id
CALL (node) {
  CALL (node) {
    MATCH (node)-[:FLOWS_TO|WRITES|MAY_WRITE|BRANCHES_TO|FEEDS]-(neighbor) RETURN neighbor
    UNION
    MATCH (node)-[:CONTAINS]-(neighbor) WHERE node:Result OR neighbor:Result RETURN neighbor
    UNION
    MATCH (node:Buffer)<-[:VIEW_OF]-(neighbor) RETURN neighbor
    UNION
    // A function has no dataflow edges, so its inputs count as its neighbors.
    MATCH (node:Function)-[:CONTAINS]->(:Block {index: 0})-[:CONTAINS]->(neighbor:Value)
    WHERE neighbor:Argument OR neighbor.incast OR (neighbor:Buffer AND NOT (neighbor)<-[:VIEW_OF]-())
    RETURN neighbor
  }
  RETURN neighbor ORDER BY abs(neighbor.order - node.order) LIMIT $max_neighbors
}
RETURN collect(DISTINCT elementId(neighbor)) AS neighbors
