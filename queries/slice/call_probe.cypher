// id: slice/call-probe
// title: Whether some seeds, in functions with many calls and no memory, reach only a few nodes and no call
// parameters: $seeds (element ids), $units (their ids), $min_calls, $max_nodes
// placeholder: ARROW_START = -
// placeholder: ARROW_END = ->
MATCH (unit:Unit) WHERE unit.id IN $units
WITH collect(COUNT { (unit)-[:CALLS]->() } >= $min_calls AND unit.edge_types IS NULL) AS conditions
CALL (conditions) {
  UNWIND CASE WHEN false IN conditions THEN [] ELSE $seeds END AS id
  MATCH (seed) WHERE elementId(seed) = id
  MATCH (seed) (()«ARROW_START»[:FLOWS_TO]«ARROW_END»())* (node)
  WITH DISTINCT node LIMIT $max_nodes
  RETURN collect(node:Call) AS calls
}
RETURN 0 < size(calls) < $max_nodes AND NOT true IN calls AS avoids_calls
