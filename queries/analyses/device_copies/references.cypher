// id: device-copies/references
// title: The ops of $units that reference a symbol, and which of them are in the body of a cuf.kernel
// parameters: $units (ids)
MATCH (unit:Unit) WHERE unit.id IN $units
CALL (unit) {
  MATCH (unit)-[:CONTAINS*]->(op:Op) WHERE op.symbols IS NOT NULL AND op.owner = unit.id
  WITH DISTINCT op ORDER BY op.order
  RETURN collect([op.order, op.name, op.line, op.symbols, op.callee]) AS references
}
CALL (unit) {
  WITH unit WHERE 'cuf.kernel' IN unit.op_names
  MATCH (unit)-[:CONTAINS*0..]->(kernel:Op {name: 'cuf.kernel'}) WHERE kernel.owner = unit.id
  WITH DISTINCT kernel
  MATCH (kernel)-[:CONTAINS*]->(op:Op) WHERE op.symbols IS NOT NULL
  RETURN collect(DISTINCT op.order) AS kernel_op_orders
}
RETURN collect([unit.id, references, kernel_op_orders, 'cuf.kernel' IN unit.op_names]) AS units
