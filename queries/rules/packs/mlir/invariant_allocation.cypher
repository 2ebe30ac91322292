// id: mlir/invariant-allocation
// title: A loop allocates the same size on every iteration
// severity: warning
// examines: memref.alloc, gpu.alloc, fir.allocmem
// The size doesn't change in the innermost loop, and the buffer doesn't outlive an iteration, so one allocation before
// the loop would do. Try buffer-loop-hoisting. Each iteration of a parallel loop needs its own, so those are exempt.
MATCH (block:Block)-[:CONTAINS]->(alloc:Op)
WHERE alloc.name IN ['memref.alloc', 'gpu.alloc', 'fir.allocmem'] AND block.loop_depth > 0
OPTIONAL MATCH (loop:Loop)-[:CONTAINS*]->(block)
WITH block, alloc, loop ORDER BY loop.order DESC
WITH block, alloc, head(collect(loop)) AS innermost
WHERE NOT coalesce(innermost.name =~ '.*(parallel|forall|concurrent).*|(omp|acc|cuf)[.].*', false)
// The size is computed without side effects from values that are defined outside the loop.
MATCH (alloc) (()<-[:FLOWS_TO]-(pure:Op WHERE pure.effects = []))* (computed)
WITH DISTINCT block, alloc, computed
WITH block, alloc, collect(computed) AS computations
WHERE none(computed IN computations WHERE EXISTS {
  MATCH (defining_block:Block)-[:CONTAINS*1..2]->(input)-[:FLOWS_TO]->(computed)
  WHERE defining_block.loop_depth >= block.loop_depth AND NOT coalesce(input.effects = [], false)
})
// Neither the buffer nor a view of it escapes through a terminator or a store.
MATCH (alloc) (()-[:FLOWS_TO]->(view WHERE view:Result OR (view.effects = [] AND view.name <> 'memref.dim')))* (alias)
WITH DISTINCT alloc, alias
WITH alloc, collect(alias) AS aliases
WHERE none(alias IN aliases WHERE coalesce(alias.role IN ['yield', 'return', 'branch'], false) OR EXISTS {
  MATCH (alias)-[use:FLOWS_TO]->(user:Op)
  WHERE user.role IN ['yield', 'return', 'branch'] OR (user.name ENDS WITH '.store' AND use.operand = 0)
})
RETURN alloc, 'allocates ' + coalesce(alloc.bytes + ' bytes', 'the same size') + ' on every iteration' AS message
