// id: device-copies/reachable-functions
// title: $sources, and the $host_functions that are reachable from them by any reference, in breadth-first order
// parameters: $modules (element ids), $first, $last (module indices), $sources, $host_functions (sets of ids, as maps)
UNWIND $modules AS id
MATCH (module:Module) WHERE elementId(module) = id
// Starting at the module makes this a single breadth-first search from all sources, instead of one per source.
MATCH path = (module) (()-[edge:CONTAINS|CALLS|REFERS_TO]->(next) WHERE CASE
  WHEN edge:CONTAINS THEN $sources[toString(next.id)]
  ELSE $host_functions[toString(next.id)] AND edge.first <= $last AND $first <= edge.last
END)+ (function)
WITH function, min(length(path)) AS distance ORDER BY distance, function.id
RETURN collect(function.id) AS functions
