// id: history/removed-calls
// title: The modules, among some, in which a function has fewer calls of some callee than its previous version
// parameters: $low, $high (the program's range of unit ids), $modules (indices)
MATCH (previous:Function:Unit)-[:NEXT]->(function:Function) WHERE $low <= previous.id < $high AND function.first IN $modules
MATCH (previous)-[call:CALLS]->(callee:Function) WHERE call.last = previous.last
WITH function, callee.name AS name, count(call) AS call_count
WHERE call_count > COUNT { (function)-[:CALLS {first: function.first}]->(:Function {name: name}) }
RETURN collect(DISTINCT function.first) AS modules
