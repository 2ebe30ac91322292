// id: calls/reachable
// title: Some roots, and the units that they reach through calls and references
// parameters: $roots (ids), $visited (ids that earlier rounds reached), $first, $last (module indices)
MATCH (root:Unit) WHERE root.id IN $roots
MATCH (root) (()-[use:CALLS|REFERS_TO]->(next) WHERE use.first <= $last AND $first <= use.last AND NOT next.id IN $visited)* (unit)
WITH DISTINCT unit
RETURN collect(unit.id) AS units
