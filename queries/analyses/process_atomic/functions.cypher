// id: process-atomic/functions
// title: The functions in the dump of $module, with the properties that the function-level rules need
// parameters: $module (element id), $check_memory_types (whether to search for a tensor that has a memory type)
MATCH (module:Module)-[:CONTAINS]->(function:Function) WHERE elementId(module) = $module
  // Exclude the functions that are carried over from earlier dumps: this pass may not have run on them.
  AND (module.dumped IS NULL OR function.name IN module.dumped)
WITH function ORDER BY function.func_magic
RETURN collect([
  function.id, function.name, function.graph, function.subgraphs, size(function.incasts), size(function.outcasts),
  function.op_counts,
  CASE WHEN $check_memory_types
    THEN EXISTS { (function)-[:CONTAINS]->(:Block)-[:CONTAINS]->(tensor:Tensor) WHERE tensor.space IS NOT NULL } END
]) AS functions
