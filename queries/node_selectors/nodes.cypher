// id: node-selectors/nodes
// title: The ops and values of the given units that match every non-null component of a selector
// parameters: $units (ids), $line, $value_names (alternative spellings of one name), $magic, $loc (file:line, or file:line:column),
//   $start_line ($line if the ops that start on it are sufficient, or else null)
WITH COLLECT { MATCH (op:Op) WHERE op.owner IN $units AND op.line = $start_line RETURN op } AS starting_ops
CALL (starting_ops) {
  UNWIND starting_ops AS node RETURN node
  UNION ALL
  WITH starting_ops WHERE starting_ops = []
  MATCH (unit:Unit) WHERE unit.id IN $units
  // With $line, descend only into nodes that span it.
  MATCH (unit) (()-[:CONTAINS]->(inner WHERE NOT inner:Unit AND (
    $line IS NULL OR inner:Block
      OR all(span IN [inner {.line, .end_line}] WHERE span.line IS NULL OR span.line <= $line <= coalesce(span.end_line, span.line))
  )))* (node:Op|Value|Function)
  WHERE ($line IS NULL OR node.line <= $line <= coalesce(node.end_line, node.line))
    AND ($value_names IS NULL OR (node:Value AND node.name IN $value_names) OR any(result IN node.results WHERE result IN $value_names))
    AND ($magic IS NULL OR node.magic = $magic)
    AND ($loc IS NULL OR any(loc IN coalesce(node.loc_stack, [node.loc]) WHERE '/' + loc + ':' CONTAINS '/' + $loc + ':'))
  RETURN node
}
MATCH (unit:Unit {id: node.owner})
WITH node, unit ORDER BY unit.first, unit.id, node.order
RETURN collect([
  elementId(node), unit.id, node.order, labels(node), node.name, node.line, node.end_line, node.magic, node.text,
  node.results, head([(parent)-[:CONTAINS]->(node) WHERE NOT node:Unit | parent.order]), node.field IS NOT NULL
]) AS nodes
