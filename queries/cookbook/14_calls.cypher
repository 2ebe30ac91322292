// id: cookbook/calls
// title: The call graph
MATCH (caller:Function)-[call:CALLS]->(callee:Function)
RETURN caller, call, callee
