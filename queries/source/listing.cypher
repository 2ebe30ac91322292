// id: source/listing
// title: The text and nesting depth of a node and its descendants, for IR that has no line numbers
// parameters: $node (element id)
MATCH (start) WHERE elementId(start) = $node
MATCH path = (start)-[:CONTAINS*0..]->(node)
WHERE node.text IS NOT NULL AND (node = start OR NOT node:Value|Decision)
WITH node, [ancestor IN nodes(path) | ancestor.order] AS position, size([ancestor IN nodes(path) WHERE ancestor.text IS NOT NULL]) AS depth
RETURN depth - 1 AS depth, node.text AS text, node.loc AS loc, node.order AS order
ORDER BY position
