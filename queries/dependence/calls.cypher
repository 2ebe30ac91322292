// id: dependence/calls
// title: The calls, and the undescribed ops that name a function, with their operand counts and results
// parameters: $units (ids), $references (pairs of a unit's id and the orders of its ops that name a function),
//   $future_types (the result types of calls whose work continues after they return)
CALL () {
  MATCH (call:Call) WHERE call.owner IN $units RETURN call
  UNION ALL
  UNWIND $references AS reference
  MATCH (unit:Unit {id: reference[0]})-[:CONTAINS*0..]->(call:Op)
  WHERE call.owner = unit.id AND call.order IN reference[1] AND call.effects IS NULL AND NOT call:Call
  RETURN DISTINCT call
}
WITH call, call {.owner, .order, .role, .effects, .callee, .results, .types} AS projection,
  [(source)-[use:FLOWS_TO]->(call) WHERE use.operand IS NOT NULL | source] AS operands
RETURN collect([
  [elementId(call), projection.owner, projection.order], call:Call, projection.callee IS NULL,
  projection.role = 'dispatch',
  // Dialect data describes some library functions, whose calls have accesses but no effects of their own.
  coalesce(projection.effects, [(call)-[access:ACCESSES {mode: 'call'}]->() WHERE access.possible IS NULL | ['other']][0]),
  CASE WHEN projection.role = 'dispatch' THEN call.text END,
  call.text CONTAINS '^',
  any(type IN projection.types WHERE split(type, '<')[0] IN $future_types),
  size(operands), projection.results IS NOT NULL,
  COLLECT {
    MATCH (call)-[:CONTAINS]->(result:Result)
    RETURN [elementId(result), result.owner, result.order] ORDER BY result.index
  },
  // An operand may be a function's address, as for a runtime that starts threads.
  CASE WHEN $references <> [] THEN [source IN operands | source.order] ELSE [] END
]) AS calls
