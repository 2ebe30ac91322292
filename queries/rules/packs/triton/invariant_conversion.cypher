// id: triton/invariant-conversion
// title: A loop converts the same value's layout on every iteration
// severity: warning
// examines: *.convert_layout
// A layout conversion may go through shared memory. This one's input doesn't change in the innermost loop, so it could
// be done once before it, at the price of the registers that hold the result.
MATCH (block:Block)-[:CONTAINS]->(convert:Op)
WHERE convert.name IN ['ttg.convert_layout', 'triton_gpu.convert_layout'] AND block.loop_depth > 0
// The input is computed without side effects from values that are defined outside the loop.
MATCH (convert) (()<-[:FLOWS_TO]-(pure:Op WHERE pure.effects = []))* (dependency)
WITH DISTINCT block, convert, dependency
WITH block, convert, collect(dependency) AS dependencies
WHERE none(dependency IN dependencies WHERE dependency.unreadable IS NOT NULL OR EXISTS {
  MATCH (input_block:Block)-[:CONTAINS*1..2]->(input)-[:FLOWS_TO]->(dependency)
  WHERE input_block.loop_depth >= block.loop_depth AND NOT coalesce(input.effects = [], false)
})
RETURN convert, 'converts the same value on every iteration' AS message
