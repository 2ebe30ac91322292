// id: dependence/memory-objects
// title: The memory objects that other functions can reach, with their contents and the calls and returns that take them
// parameters: $units (ids)
MATCH (unit:Unit)-[:CONTAINS]->(object:MemoryObject {escapes: true}) WHERE unit.id IN $units
RETURN collect([
  coalesce(unit.group, unit.id), object.order, object.kind, object.name, object.index, object.origin, object.base,
  object.captured IS NOT NULL, object.leaked IS NOT NULL, object.noalias IS NOT NULL,
  [(object)-[:POINTS_TO]->(content) | content.order],
  [(op)-[access:ACCESSES {mode: 'pass'}]->(object) | [op.order, access.operand]],
  COLLECT { MATCH ()-[access:ACCESSES {mode: 'return'}]->(object) RETURN DISTINCT access.operand }
]) AS objects
