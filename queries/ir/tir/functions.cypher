// id: tir/functions
// title: The functions of each module in $modules, with the attributes that the analyses read, and their source order
// parameters: $modules (element ids)
MATCH (module:Module) WHERE elementId(module) IN $modules
CALL (module) {
  MATCH (module)-[:CONTAINS]->(function:Function)
  RETURN collect([
    function.id, function.name, function.op = 'tir.prim_func', function.namespace, function.file, function.line,
    // Each TVM version reads the attribute only in its own namespace.
    function['attr_' + function.namespace + '.is_entry_func'],
    function['attr_' + CASE function.namespace WHEN 'tir' THEN 'tirx' ELSE 'tir' END + '.is_entry_func'],
    function.attr_estimated_flops, module.tvm_version
  ]) AS functions
}
RETURN module.index AS module_index, module.parts AS unit_ids, functions
ORDER BY module_index
