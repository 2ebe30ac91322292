// id: device-copies/procedures
// title: The CUDA Fortran attributes of each func.func in $units and of each module in $modules
// parameters: $units (ids), $modules (element ids)
CALL () {
  MATCH (function:Unit {op: 'func.func'}) WHERE function.id IN $units
  RETURN collect([
    function.id, function.declaration IS NULL, toStringOrNull(function.`attr_cuf.proc_attr`),
    toStringOrNull(function.`attr_cuf.device_copy_of`), function.`attr_acc.routine_info` IS NOT NULL,
    toStringOrNull(function.`attr_fir.allocation_policy`)
  ]) AS functions
}
CALL () {
  UNWIND $modules AS id
  MATCH (module:Module) WHERE elementId(module) = id
  RETURN collect([
    module.index, toStringOrNull(module.`attr_llvm.ident`), toStringOrNull(module.`attr_fir.allocation_policy`)
  ]) AS modules
}
RETURN functions, modules
