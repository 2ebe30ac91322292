// id: rules/node-details
// title: The properties of the given nodes that a report shows, and those that identify them across compilations
// parameters: $nodes (element ids)
UNWIND $nodes AS id
MATCH (node) WHERE elementId(node) = id
OPTIONAL MATCH (unit:Unit {id: node.owner})
// A result, a block or an expression has no text or location of its own, so it uses those of its parent statement.
WITH id, node, unit, CASE WHEN node:Result OR node:Block THEN head([(op:Op)-[:CONTAINS]->(node) | op])
  WHEN node:Op AND node.text IS NULL THEN head(COLLECT {
    MATCH (node) ((inner:Op WHERE inner.text IS NULL)<-[:CONTAINS]-(:Op))+ (statement WHERE statement.text IS NOT NULL)
    RETURN statement
  }) END AS parent_op
RETURN collect([
  id,
  CASE WHEN node:Module THEN 'module' WHEN node:Program THEN 'program' WHEN node:Function THEN 'function'
    WHEN node:Op THEN 'op' WHEN node:Block THEN 'block' WHEN node:Value THEN 'value' ELSE 'other' END,
  coalesce(node.op, node.name), coalesce(node.text, parent_op.text), coalesce(node.types, [type IN [node.type] WHERE type IS NOT NULL]),
  coalesce(node.loc, parent_op.loc), coalesce(node.line, parent_op.line), node.magic,
  CASE WHEN unit:Function THEN unit.name END, coalesce(unit.file, node.file), node.owner, node.order,
  coalesce(unit.first, node.index, 0), coalesce(unit.last, node.index, 0),
  COLLECT { MATCH (node)-[:FLOWS_TO]-(neighbor:Op) RETURN neighbor.name AS name ORDER BY name LIMIT 8 }
]) AS nodes
