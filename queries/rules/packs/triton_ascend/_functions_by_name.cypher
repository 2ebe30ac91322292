// id: triton-ascend/functions-by-name
// title: The functions with the given names, at any depth
// parameters: $units (ids), $names (list of strings)
MATCH (unit:Unit) WHERE unit.id IN $units
MATCH (unit)-[:CONTAINS*0..]->(function:Function) WHERE function.name IN $names
RETURN collect(DISTINCT [function.name, function.line, elementId(function)]) AS functions
