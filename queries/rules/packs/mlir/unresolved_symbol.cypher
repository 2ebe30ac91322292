// id: mlir/unresolved-symbol
// title: A call or a use of a global names a symbol that isn't there
// severity: error
// Names resolve in the nearest symbol table, and a declaration is enough. The answer is unknown where no dump has shown
// the whole program, and for a name inside a binary. Flang's ops may also name what another module has.
CALL () {
  MATCH (op:Call) WHERE op.callee IS NOT NULL
  RETURN op
  UNION
  MATCH (op:Op)
  WHERE op.name IN [
    'memref.get_global', 'func.constant', 'llvm.mlir.addressof', 'fir.address_of', 'util.global.load',
    'util.global.store', 'util.global.address', 'ml_program.global_load', 'ml_program.global_load_const',
    'ml_program.global_store', 'emitc.get_global', 'spirv.mlir.addressof'
  ] AND op.symbols IS NOT NULL
  RETURN op
}
WITH op.owner AS owner, collect(op) AS ops
MATCH (unit:Unit {id: owner})
WITH unit, ops, COLLECT { MATCH (unit)-[use:CALLS|REFERS_TO]->(target) RETURN DISTINCT use.site } AS resolved_sites
UNWIND ops AS op
WITH unit, op WHERE NOT op.order IN resolved_sites
MATCH (module:Module)-[:CONTAINS*]->(unit)
WITH op, module, coalesce(op.callee, op.symbols[0]) AS symbol
WITH op, module, symbol, COLLECT {
  MATCH (module) (()-[:CONTAINS]->(step WHERE NOT step:Function))* ()-[:CONTAINS]->(outer:Unit)
  WHERE coalesce(outer.attr_sym_name, outer.name) = split(symbol, '::')[0]
  RETURN coalesce(outer.op, outer.name)
} AS other_definitions
WHERE NOT (op.dialect = 'fir' AND other_definitions <> [])
RETURN DISTINCT op, '@' + replace(symbol, '::', '::@') + ' is not defined or declared' AS message,
  module.incomplete = true OR 'gpu.binary' IN other_definitions AS unknown
