// id: loops/structured
// title: Each structured loop, with its depth, its arguments, and the constants among its operands
// parameters: $units (ids), $casts (names of ops that preserve an integer's value)
MATCH (unit:Unit) WHERE unit.id IN $units AND unit.loops > 0
MATCH (unit)-[:CONTAINS*0..]->(loop:Loop) WHERE loop.owner = unit.id
WITH DISTINCT unit, loop
WITH unit, loop ORDER BY unit.first, unit.line, unit.id, loop.order
RETURN collect([
  CASE WHEN unit:Function THEN unit.name END,
  loop {.name, .line, .loc, .kind, .lower, .upper, .step, .inclusive, .variable,
    unsigned: loop.attr_unsignedCmp, element_id: elementId(loop)},
  head([(block:Block)-[:CONTAINS]->(loop) | block.loop_depth]),
  [(loop)-[:CONTAINS]->(:Block {region: 0, index: 0})-[:CONTAINS]->(argument:Argument) |
    [argument.index, argument.name, argument.induction, EXISTS { (argument)<-[flow:FLOWS_TO]-() WHERE flow.control IS NULL }]],
  [(constant:Op {role: 'constant'})-[use:FLOWS_TO]->(loop) | [use.operand, constant.attr_value, constant.dtype, null]]
    + [(constant:Op {role: 'constant'})-[:FLOWS_TO]->(cast:Op)-[use:FLOWS_TO]->(loop) WHERE cast.name IN $casts |
      [use.operand, constant.attr_value, constant.dtype, cast.dtype]]
]) AS loops
