// id: history/type-counts
// title: The number of values in each unit version whose type matches a pattern
// parameters: $low, $high (the program's range of unit ids), $pattern (a regular expression)
MATCH (unit:Unit) WHERE $low <= unit.id < $high
MATCH (unit) (()-[:CONTAINS]->(child WHERE NOT child:Unit))* (node:Op|Value)
// Count each value once: skip an op whose results are separate nodes, and a tile graph's ops and raw tensors.
WHERE CASE WHEN unit.graph IS NOT NULL AND NOT node:Tensor THEN false
  WHEN node:Value THEN coalesce(node.type, node.dtype) =~ $pattern OR node.dtype =~ $pattern
  ELSE (node.types[0] =~ $pattern OR node.dtype =~ $pattern) AND NOT (node)-[:CONTAINS]->(:Result) END
WITH unit, count(DISTINCT node) AS count
RETURN collect([unit.id, count]) AS counts
