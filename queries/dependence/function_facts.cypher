// id: dependence/function-facts
// title: The nodes and edges through which a dependence enters or leaves some functions
// parameters: $requests (a body's id, its unit ids, the element ids of its calls, and whether to include its exits),
//   $launches (whether to include the ops that may yield a thread's index)
// placeholder: DECLARED_OUTPUTS = []
UNWIND $requests AS request
CALL (request) {
  MATCH (unit:Unit)-[:CONTAINS*0..]->(op:Op) WHERE request[3] AND unit.id IN request[1] AND op.owner = unit.id
  WITH op, op {.role, .effects} AS projection
  WITH op, CASE
    WHEN projection.role = 'return' THEN 'return'
    WHEN op:Call THEN null
    WHEN projection.effects IS NULL THEN CASE WHEN (op)-[:ACCESSES {mode: 'write'}]->() THEN 'effect' END
    WHEN any(effect IN projection.effects WHERE effect IN ['write', 'free', 'other']) THEN 'effect'
    WHEN $launches AND projection.role IS NULL AND op.types[0] IN ['index', 'i32', 'i64'] AND NOT (op)<-[:FLOWS_TO]-()
      THEN 'thread index'
  END AS kind
  WHERE kind IS NOT NULL
  RETURN collect(DISTINCT CASE kind WHEN 'return' THEN op END) AS returns,
    collect(CASE kind WHEN 'effect' THEN [elementId(op), op.owner, op.order] END) AS effects,
    collect(CASE kind WHEN 'thread index' THEN [elementId(op), op.owner, op.order] END) AS thread_indices
}
CALL (request, returns) {
  UNWIND returns + COLLECT { UNWIND request[2] AS id MATCH (call) WHERE elementId(call) = id RETURN call } AS op
  RETURN collect([
    [elementId(op), op.owner, op.order],
    [(source)-[edge:FLOWS_TO|MEMORY_FLOWS_TO|CONTROLS]->(op) | [
      [elementId(source), source.owner, source.order], edge.operand, edge.object,
      type(edge) = 'CONTROLS' OR edge.control IS NOT NULL, edge.possible IS NOT NULL
    ]]
  ]) AS inputs
}
CALL (request) {
  MATCH (unit:Unit)-[:CONTAINS]->(state:MemoryState) WHERE unit.id IN request[1] AND state.kind <> 'merge'
  RETURN collect([
    [elementId(state), state.owner, state.order], state.kind, state.object,
    CASE state.kind WHEN 'call' THEN head([(call)-[:MEMORY_FLOWS_TO]->(state) | call.order]) END
  ]) AS states
}
CALL (request) {
  MATCH (unit:Unit)-[:CONTAINS]->(object:MemoryObject) WHERE unit.id IN request[1]
  MATCH (op)-[access:ACCESSES]->(object) WHERE object.escapes OR op:Call OR access.possible
  RETURN collect([
    [elementId(op), op.owner, op.order], object.order, access.mode, access.earliest, access.latest, access.operand,
    access.possible IS NOT NULL
  ]) AS accesses
}
MATCH (callee:Unit {id: request[0]})
RETURN callee.id AS body, inputs, effects, thread_indices, states, accesses, «DECLARED_OUTPUTS» AS declared_outputs
