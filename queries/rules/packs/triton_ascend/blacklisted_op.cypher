// id: triton-ascend/blacklisted-op
// title: The dynamic CV pipeline gives up on input with a scope.scope or an scf.while
// severity: warning
// examines: func.func
// This is PreCheckBlacklist. It is about the pipeline's input, which has no ssbuffer.* attribute yet.
MATCH (module:Module)
WITH module, COLLECT { MATCH (module)-[:CONTAINS*]->(op:Op) RETURN op } AS ops
WITH module, ops, any(op IN ops WHERE any(key IN keys(op) WHERE key STARTS WITH 'attr_ssbuffer.')) AS skipped
UNWIND CASE WHEN skipped THEN [module] ELSE [op IN ops WHERE op.name IN ['scope.scope', 'scf.while']] END AS offending_node
RETURN offending_node, skipped,
  CASE WHEN skipped THEN 'the pipeline has already begun'
    ELSE offending_node.name + ' makes the module fall back' END AS message
