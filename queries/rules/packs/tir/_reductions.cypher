// id: tir/reductions
// title: The reduction axes that depend on the induction variable of a parallel or vectorized loop
// parameters: $units (ids)
// Nodes that are matched by name have no label. With one, the planner may scan the name index once for each row.
MATCH (function:Function:Unit) WHERE function.id IN $units AND 'tir.axis' IN function.op_names
MATCH (function)-[:CONTAINS*]->(axis {name: 'tir.axis', attr_kind: 'reduce'}) WHERE axis.attr_extent <> 1
MATCH (axis) (()<-[:FLOWS_TO]-(source:Op WHERE source.name <> 'tir.axis'))+ (use)
WITH DISTINCT function, axis, use
MATCH (use)<-[:FLOWS_TO]-(induction_variable:Argument)<-[:CONTAINS]-(:Block)<-[:CONTAINS]-(loop:Loop)
WHERE loop.kind IN ['parallel', 'vectorized']
MATCH (block)-[:CONTAINS]->(axis)
RETURN DISTINCT function.id AS function_id, elementId(axis) AS node, axis.order AS axis, induction_variable.order AS induction_variable,
  'block ' + block.attr_name + ' reduces over ' + induction_variable.name + ', whose loop is ' + loop.kind AS message
ORDER BY axis, induction_variable
