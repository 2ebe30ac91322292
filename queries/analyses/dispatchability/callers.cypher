// id: dispatchability/callers
// title: $seeds, and the functions that reach any of them through $calls, in breadth-first order
// parameters: $modules (element ids), $seeds (a set of ids, as a map), $calls (a set of edges' element ids, as a map)
UNWIND $modules AS id
MATCH (module:Module) WHERE elementId(module) = id
// Starting at the module makes this a single breadth-first search from all seeds, instead of one per seed.
MATCH path = (module) (()-[edge:CONTAINS|CALLS]-(next) WHERE CASE
  WHEN edge:CONTAINS THEN $seeds[toString(next.id)]
  ELSE $calls[elementId(edge)] AND startNode(edge) = next
END)+ (function)
WITH function, min(length(path)) AS distance ORDER BY distance, function.id
RETURN collect(function.id) AS functions
