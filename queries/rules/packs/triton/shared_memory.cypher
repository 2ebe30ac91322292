// id: triton/shared-memory
// title: A kernel needs more shared memory than the GPU has
// severity: error
// examines: tt.func
// module_attribute: ttg.shared
// The need is the module's ttg.shared, once that is set, also after lowering to LLVM. Before, it is the most that
// local_alloc buffers hold at one time, each from its allocation to its last access. That leaves out scratch space, so
// the real need can be larger.
WITH 0 AS shared_bytes // parameter: the limit; 0 takes it from the module's ttg.target
MATCH (module:Module)-[:CONTAINS]->(kernel:Function)
WHERE kernel.op = 'tt.func' OR module.`attr_ttg.shared` IS NOT NULL
WITH module, kernel, CASE WHEN shared_bytes > 0 THEN shared_bytes ELSE {
  `cuda:70`: 98304, `cuda:75`: 65536, `cuda:80`: 166912, `cuda:86`: 101376, `cuda:87`: 166912, `cuda:89`: 101376,
  `cuda:90`: 232448, `cuda:100`: 232448, `cuda:103`: 232448, `cuda:120`: 101376,
  `hip:gfx90a`: 65536, `hip:gfx942`: 65536, `hip:gfx950`: 163840
}[coalesce(toString(module.`attr_ttg.target`), '')] END AS limit_bytes
CALL (module, kernel) {
  MATCH (kernel)-[:CONTAINS]->(buffer:MemoryObject)<-[:ACCESSES {mode: 'allocate'}]-(alloc)
  WHERE module.`attr_ttg.shared` IS NULL AND alloc.name = 'ttg.local_alloc'
  MATCH (buffer)<-[:ACCESSES]-(user) WHERE user.order > alloc.order
  // A buffer that a loop uses is live until the end of that loop, because the next iteration uses it again.
  OPTIONAL MATCH (user)<-[:CONTAINS*]-(loop:Loop) WHERE loop.order > alloc.order
  WITH coalesce(loop, user) AS user, loop, collect(DISTINCT alloc) AS allocs
  OPTIONAL MATCH (loop)-[:CONTAINS*]->(inner:Op)
  WITH user, allocs, max(coalesce(inner.order + 1, user.order)) AS end_order
  UNWIND allocs AS alloc
  WITH alloc, max(end_order) AS end_order, coalesce(alloc.bytes, 0) AS bytes
  UNWIND [[alloc.order, bytes, alloc], [end_order, -bytes, null]] AS event
  WITH event ORDER BY event[0], event[1]
  // The accumulator holds the live bytes, their maximum, and the allocation that reached it.
  WITH reduce(sweep = [0, 0, null], step IN collect(event) | [sweep[0] + step[1]]
    + CASE WHEN sweep[0] + step[1] > sweep[1] THEN [sweep[0] + step[1], step[2]] ELSE sweep[1..] END) AS sweep
  RETURN sweep[2] AS peak_alloc, sweep[1] AS peak_bytes
}
WITH module, kernel, limit_bytes, peak_alloc, peak_bytes, module.`attr_ttg.shared` AS exact_bytes
// Every GPU has at least 48 KB.
WHERE coalesce(exact_bytes, peak_bytes) > coalesce(limit_bytes, 49152)
RETURN DISTINCT CASE WHEN exact_bytes IS NULL THEN peak_alloc ELSE module END AS offending_node,
  'needs ' + CASE WHEN exact_bytes IS NULL THEN 'at least ' + peak_bytes ELSE exact_bytes END + ' bytes of shared memory, and '
  + coalesce('the limit is ' + limit_bytes, "the target's limit isn't known: set shared_bytes") AS message,
  limit_bytes IS NULL AS unknown
