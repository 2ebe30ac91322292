// id: browse/nodes_by_key
// title: The element ids of the nodes with some `order` values in some units
// parameters: $lookups (a list of [unit id, orders, first line, last line]; the lines may both be null)
UNWIND $lookups AS lookup
WITH lookup[0] AS unit_id, lookup[1] AS orders, lookup[2] AS first_line, lookup[3] AS last_line
MATCH (unit:Unit {id: unit_id})
CALL (unit, orders, first_line, last_line) {
  // With a line range, descend only into nodes that overlap it.
  MATCH (unit) (()-[:CONTAINS]->(child WHERE (
    first_line IS NULL OR child:Block OR child.line IS NULL
    OR (child.line <= last_line AND first_line <= coalesce(child.end_line, child.line))
  ) AND NOT child:Unit))* (node)
  WHERE node.order IN orders
  RETURN DISTINCT node
}
RETURN collect([node.owner, node.order, elementId(node)]) AS nodes
