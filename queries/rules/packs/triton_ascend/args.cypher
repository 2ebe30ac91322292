// id: triton-ascend/args
// title: A main loop carries a tensor from one compute block to another
// severity: warning
// examines: func.func
// This is AnalyzeArgs. It falls back on a few names. It also does if a main loop's tensor argument crosses compute blocks,
// and a Vector main loop subtracts two broadcasts of one value that another block made.
WITH ['chunk_fwd_mesa_cg_dim64_kernel', 'fused_chunk_ttt_linear_bwd_kernel_h', 'fused_chunk_based_fwd_kernel'] AS args_names // parameter: upstream's list
MATCH (module:Module)
CALL (module, args_names) {
  MATCH (module)-[:CONTAINS*]->(kernel {op: 'func.func'}) WHERE kernel.name IN args_names
  RETURN kernel AS offending_node, '@' + kernel.name + " is on AnalyzeArgs's list, so the module falls back" AS message
  UNION
  MATCH (module)-[:CONTAINS*]->(loop {name: 'scf.for'}) WHERE loop.`attr_ssbuffer.main_loop` IS NOT NULL
  WITH DISTINCT module, loop
  MATCH (loop)-[:CONTAINS]->(body:Block)-[:CONTAINS]->(carried:Argument) WHERE carried.type =~ 'tensor<(?![*]).*'
  WITH module, carried, COLLECT {
    MATCH (carried)-[:FLOWS_TO]->(user:Op)<-[:CONTAINS]-(body) WHERE user.`attr_ssbuffer.block_id` IS NOT NULL
    RETURN user.`attr_ssbuffer.block_id` ORDER BY user.order
  } AS user_block_ids, COLLECT {
    MATCH (producer:Op)-[:CONTAINS*0..1]->()-[use:FLOWS_TO]->({name: 'scf.yield'})<-[:CONTAINS]-(body)
    WHERE use.operand = carried.index - 1
    RETURN producer.`attr_ssbuffer.block_id`
  } AS producer_block_ids
  WHERE any(id IN user_block_ids + producer_block_ids WHERE id <> user_block_ids[0])
  WITH module, min(carried.name) AS carried
  MATCH (module)-[:CONTAINS*]->(loop {name: 'scf.for'}) WHERE loop.`attr_ssbuffer.main_loop` IS NOT NULL
  WITH DISTINCT carried, loop
  MATCH (loop)-[:CONTAINS]->(:Block)-[:CONTAINS]->(subtract {name: 'arith.subf'})
  WHERE subtract.types[0] STARTS WITH 'tensor<' AND head(COLLECT {
    MATCH (scope {name: 'scope.scope'})-[:CONTAINS*]->(loop) RETURN scope.`attr_hivm.tcore_type` ORDER BY scope.order DESC
  }) = 'VECTOR'
  MATCH (value)-[:FLOWS_TO {operand: 0}]->({name: 'linalg.broadcast'})-[:CONTAINS*0..1]->()-[:FLOWS_TO {operand: 0}]->(subtract)
  MATCH (value)-[:FLOWS_TO {operand: 0}]->({name: 'linalg.broadcast'})-[:CONTAINS*0..1]->()-[:FLOWS_TO {operand: 1}]->(subtract)
  MATCH (producer:Op)-[:CONTAINS*0..1]->(value) WHERE producer.`attr_ssbuffer.block_id` <> subtract.`attr_ssbuffer.block_id`
  RETURN subtract AS offending_node, 'subtracts two broadcasts of a value from another compute block, while ' + carried
    + ' crosses compute blocks, so the module falls back' AS message
}
RETURN offending_node, message
