// id: tile/finding-nodes
// title: The element ids of the functions named in $functions, and of their ops whose magic is in $magics
// parameters: $units (ids), $functions (names), $magics (list of integers)
MATCH (function:Function:Unit) WHERE function.id IN $units AND function.name IN $functions
RETURN collect([function.name, elementId(function), COLLECT {
  MATCH (function)-[:CONTAINS]->(:Block)-[:CONTAINS]->(op:Op) WHERE op.magic IN $magics RETURN [op.magic, elementId(op)]
}]) AS functions
