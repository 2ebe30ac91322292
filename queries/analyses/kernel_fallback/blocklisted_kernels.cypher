// id: kernel-fallback/blocklisted-kernels
// title: The functions in $units, at any depth, whose name is in $names
// parameters: $units (ids), $names (list of strings)
MATCH (unit:Unit) WHERE unit.id IN $units
// A module may be nested in a function, and the functions of such a module are not units.
MATCH (unit)-[:CONTAINS*0..]->(kernel:Function) WHERE kernel.name IN $names
WITH DISTINCT kernel ORDER BY kernel.order
RETURN collect([kernel.owner, kernel.name, kernel.op, kernel.line]) AS kernels
