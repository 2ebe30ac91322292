// id: flops/calls
// title: The dynamically shaped parameters, the Relax calls with their shapes, and the op names of $functions
// parameters: $functions (ids)
MATCH (function:Unit) WHERE function.id IN $functions
// A parameter with a static shape is omitted, because no caller can change its effect on the count.
CALL (function) {
  MATCH (function)-[:CONTAINS]->(:Block)-[:CONTAINS]->(parameter:Argument) WHERE parameter.dimensions IS NOT NULL
  RETURN collect([parameter.index, parameter.dimensions]) AS parameters
}
CALL (function) {
  MATCH (function {op: 'relax.function'})-[:CONTAINS*]->(call:Call)
  WITH call, EXISTS { (call)<-[:CONTAINS*]-(outer:Op) WHERE outer.name IN ['relax.if', 'relax.closure'] } AS is_conditional
  ORDER BY call.order
  RETURN collect([
    call.callee, is_conditional, coalesce(call.dimensions, call.shape),
    [(argument)-[use:FLOWS_TO]->(call) WHERE use.operand IS NOT NULL |
      [use.operand, coalesce(argument.dimensions, argument.shape)]]
  ]) AS calls
}
RETURN collect([function.id, parameters, calls, function.op_names]) AS functions
