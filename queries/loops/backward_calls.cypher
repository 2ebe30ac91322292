// id: loops/backward-calls
// title: The calls whose callee's id is at most the caller's. Every recursion contains one
// parameters: $units (ids), $first, $last (module indices)
MATCH (caller:Unit)-[call:CALLS]->(callee:Function)
WHERE caller.id IN $units AND callee.id <= caller.id AND call.first <= $last AND $first <= call.last
RETURN collect(DISTINCT [elementId(caller), elementId(callee), caller.id, callee.id]) AS calls
