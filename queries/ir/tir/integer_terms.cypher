// id: tir/integer-terms
// title: The integer expressions and induction variables of the PrimFuncs in $units
// parameters: $units (ids)
MATCH (function:Function:Unit {op: 'tir.prim_func'}) WHERE function.id IN $units
RETURN function.id AS function_id, COLLECT {
  MATCH (function)-[:CONTAINS*]->(node:Op|Argument)
  WHERE CASE WHEN node:Op THEN node.name IN ['tir.axis', 'tir.let'] OR (node.field IS NOT NULL AND node.dtype =~ '(u?int|bool).*')
    ELSE node.induction END
  WITH DISTINCT node ORDER BY node.order
  RETURN CASE WHEN node:Op THEN [node.order, node.name, node.attr_value, node.dtype,
    [(input)-[use:FLOWS_TO]->(node) WHERE use.control IS NULL | [coalesce(use.operand, 0), input.field, input.order]]]
  ELSE [node.order, 'induction', node.name, head([(loop:Op)-[:CONTAINS]->(:Block)-[:CONTAINS]->(node) | loop.attr_thread]),
    [(bound:Op)<-[:CONTAINS]-(:Op)-[:CONTAINS]->(:Block)-[:CONTAINS]->(node) | [0, bound.field, bound.order]]] END
} AS nodes
