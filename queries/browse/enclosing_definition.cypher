// id: browse/enclosing_definition
// title: The last definition of a name directly inside some ops, for a mention that is not a use, as in TIR's `T.reads`
// parameters: $nodes (element ids), $name, $line (of the mention)
UNWIND $nodes AS element_id
MATCH (parent) WHERE elementId(parent) = element_id
CALL (parent) {
  MATCH (parent)-[:CONTAINS*..3]->(definition:Value {name: $name}) RETURN definition
  UNION
  MATCH (parent)-[:CONTAINS*..2]->(definition:Op)
  WHERE $name IN definition.results AND NOT (definition)-[:CONTAINS]->(:Result)
  RETURN definition
}
WITH definition WHERE definition.line <= $line
RETURN definition.owner AS owner, definition.order AS order, definition.line AS line, elementId(definition) AS element_id
ORDER BY order DESC
LIMIT 1
