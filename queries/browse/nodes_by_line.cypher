// id: browse/nodes_by_line
// title: The ops, values and labeled blocks of a unit that overlap a range of lines, excluding TIR's expressions
// parameters: $unit (id), $first_line, $last_line
MATCH (unit:Unit {id: $unit})
MATCH (unit) (()-[:CONTAINS]->(child WHERE (
  child:Block
  OR (coalesce(child.line <= $last_line AND $first_line <= coalesce(child.end_line, child.line), true) AND child.field IS NULL)
) AND NOT child:Unit))* (node)
WHERE node.line IS NOT NULL
  AND (node:Op|Value|Function OR (node:Block AND node.name IS NOT NULL AND $first_line <= node.line <= $last_line))
WITH DISTINCT node ORDER BY node.order
RETURN collect([elementId(node), node.order, node.line, coalesce(node.end_line, node.line), node:Op|Function, node:Value])
  AS nodes
