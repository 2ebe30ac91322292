// id: py2neo/induced-subgraph
// title: The given nodes, and the edges between them
// parameters: $nodes (element ids)
UNWIND $nodes AS id
MATCH (node) WHERE elementId(node) = id
OPTIONAL MATCH (node)-[edge]->(other) WHERE elementId(other) IN $nodes
RETURN node, edge, other
