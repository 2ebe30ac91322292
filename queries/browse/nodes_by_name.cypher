// id: browse/nodes_by_name
// title: The definition of a name that some nodes define or use
// parameters: $nodes (element ids), $names (its spellings), $symbol (the name without `@`), $first, $last (module indices)
UNWIND $nodes AS element_id
MATCH (node) WHERE elementId(node) = element_id
CALL (node) {
  MATCH (node)-[:CONTAINS*0..2]->(definition:Value) WHERE node:Value OR definition.line IS NULL OR definition.line = node.line
  RETURN definition, 0 AS rank
  UNION
  MATCH (node:Op) RETURN node AS definition, 1 AS rank
  UNION
  // In TIR, the users of a name are the expressions inside a statement.
  MATCH (node) (()-[:CONTAINS]->(expression:Op WHERE expression.field IS NOT NULL))* (user)
  MATCH (user)<-[:FLOWS_TO]-(definition) RETURN definition, 2 AS rank
  UNION
  MATCH (node)-[:WRITES|FLOWS_TO]->(definition:Buffer|Tensor) RETURN definition, 2 AS rank
  UNION
  MATCH (node)<-[:CONTAINS]-(:Block)-[:BRANCHES_TO]->(definition:Block) RETURN definition, 3 AS rank
  UNION
  MATCH (node:Block) RETURN node AS definition, 3 AS rank
  UNION
  MATCH (:Unit {id: node.owner})-[use:CALLS|REFERS_TO]->(definition)
  WHERE (use.site = node.order OR use.line = node.line) AND use.first <= $last AND $first <= use.last
  RETURN definition, 4 AS rank
}
WITH definition, rank WHERE CASE
  WHEN definition:Unit AND rank = 4 THEN $symbol IN [definition.name, definition.attr_sym_name]
  WHEN definition:Op THEN any(result IN definition.results WHERE result IN $names)
  ELSE definition.name IN $names
END
RETURN definition.owner AS owner, definition.order AS order, definition.line AS line, elementId(definition) AS element_id
ORDER BY rank, order
LIMIT 1
