// id: triton-ascend/scope
// title: The Vector and Cube scopes don't exchange data in their main loops
// severity: warning
// examines: func.func
// This is AnalyzeScope. It falls back unless a Vector scope has a main loop, each of those holds a real transfer, and the
// loops of some id hold both a copy and a fixpipe. It is about IR after the dataflow split.
MATCH (module:Module)
WITH module, COLLECT {
  MATCH (module)-[:CONTAINS*]->(loop {name: 'scf.for'}) WHERE loop.`attr_ssbuffer.main_loop` IS NOT NULL
  RETURN loop ORDER BY loop.line
} AS loops
WITH module, loops, loops = [] AND NOT EXISTS {
  MATCH (module)-[:CONTAINS*]->(scope {name: 'scope.scope'})
  WITH DISTINCT scope
  MATCH (scope)-[:CONTAINS*]->(op:Op)
  WHERE any(key IN keys(op) WHERE key STARTS WITH 'attr_ssbuffer.')
} AS skipped, [loop IN loops WHERE EXISTS {
  MATCH (scope {name: 'scope.scope'})-[:CONTAINS*]->(loop) WHERE scope.`attr_hivm.tcore_type` = 'VECTOR'
}] AS vector_loops
WITH module, skipped, vector_loops, head([loop IN vector_loops WHERE NOT EXISTS {
  MATCH (loop)-[:CONTAINS*]->(transfer) WHERE transfer.`attr_ssbuffer.transfer_id` IS NOT NULL
    AND (transfer.name = 'hivm.hir.copy' OR transfer.name = 'bufferization.to_tensor' AND EXISTS {
      MATCH (transfer)-[:FLOWS_TO]->(user:Op)
      WHERE user.`attr_ssbuffer.add_from_matmul` IS NULL OR EXISTS {
        MATCH (user)-[:CONTAINS*0..1]->()-[use:FLOWS_TO]->(next:Op) WHERE use.operand IS NOT NULL AND next.name <> 'scf.yield'
      }
    })
}]) AS loop_without_transfer,
  [loop IN loops WHERE EXISTS { (loop)-[:CONTAINS*]->({name: 'hivm.hir.copy'}) } | loop.`attr_ssbuffer.main_loop`] AS copy_loop_ids,
  [loop IN loops WHERE EXISTS { (loop)-[:CONTAINS*]->({name: 'hivm.hir.fixpipe'}) } | loop.`attr_ssbuffer.main_loop`] AS fixpipe_loop_ids
WITH module, skipped, vector_loops, loop_without_transfer, CASE
  WHEN skipped THEN 'the dataflow is not split yet'
  WHEN vector_loops = [] THEN 'no main loop lies in a Vector scope, so the module falls back'
  WHEN loop_without_transfer IS NOT NULL
    THEN 'this main loop of a Vector scope holds no real transfer, so the module falls back'
  WHEN none(id IN copy_loop_ids WHERE id IN fixpipe_loop_ids)
    THEN 'no id has main loops that hold both a hivm.hir.copy and a hivm.hir.fixpipe, so the module falls back'
END AS message
WHERE message IS NOT NULL
RETURN coalesce(loop_without_transfer, vector_loops[0], module) AS offending_node, message, skipped
