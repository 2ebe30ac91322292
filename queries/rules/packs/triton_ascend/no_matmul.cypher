// id: triton-ascend/no-matmul
// title: The dynamic CV pipeline gives up on input without a linalg.matmul
// severity: warning
// examines: func.func
// This is PreCheckMatmul. It is about the pipeline's input, which is lowered and has no ssbuffer.* attribute yet.
MATCH (module:Module)
WITH module, NOT EXISTS { (module)-[:CONTAINS*]->({op: 'func.func'}) } OR EXISTS {
  MATCH (module)-[:CONTAINS*]->(op:Op)
  WHERE op.name = 'tt.dot' OR any(key IN keys(op) WHERE key STARTS WITH 'attr_ssbuffer.')
} AS skipped
WHERE skipped OR NOT EXISTS { (module)-[:CONTAINS*]->({name: 'linalg.matmul'}) }
RETURN module, skipped,
  CASE WHEN skipped THEN "this is not the pipeline's input" ELSE 'the module has no linalg.matmul, so it falls back' END AS message
