// id: dependence/nodes-by-name
// title: The ops whose names match a pattern, and the values that they define
// parameters: $units (ids), $pattern (a regular expression for op names)
MATCH (unit:Unit) WHERE unit.id IN $units AND any(name IN unit.op_names WHERE name =~ $pattern)
MATCH (unit)-[:CONTAINS*0..]->(op:Op|Decision) WHERE op.name =~ $pattern
WITH DISTINCT op
UNWIND [op] + [(op)-[:CONTAINS]->(result:Result) | result]
  + [(op)-[:CONTAINS]->(:Block {index: 0})-[:CONTAINS]->(argument:Argument) | argument] AS node
RETURN collect(elementId(node)) AS nodes
