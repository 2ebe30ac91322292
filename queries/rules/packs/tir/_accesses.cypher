// id: tir/accesses
// title: The loads and stores of $units, with their indices and their guarding conditions
// parameters: $units (ids)
// Nodes that are matched by name have no label. With one, the planner may scan the name index once for each row.
MATCH (function:Function:Unit {op: 'tir.prim_func'}) WHERE function.id IN $units
MATCH (function)-[:CONTAINS*]->(access) WHERE access.name IN ['tir.load', 'tir.store']
WITH DISTINCT function, access
// Taking an element's address is not an access.
WHERE NOT ({name: 'tir.address_of'})-[:CONTAINS]->(access)
CALL (access) {
  MATCH (buffer:Buffer)-[:FLOWS_TO]->(access) WHERE buffer.name = access.buffer
  RETURN buffer
  UNION
  // A store's edge leads to the storage, so its view is matched by name. Among unnamed views, the largest is conservative.
  MATCH (access)-[:WRITES]->(:Buffer)<-[:VIEW_OF*0..]-(buffer:Buffer)
  WHERE buffer.name = access.buffer AND buffer.order < access.order
  RETURN buffer ORDER BY CASE buffer.name WHEN '' THEN buffer.shape[0] ELSE buffer.order END DESC LIMIT 1
}
WITH function, access, buffer, COLLECT {
  MATCH (ancestor)-[:CONTAINS]->(child)-[:CONTAINS*0..]->(access)
  WHERE ancestor.name IN ['tir.if', 'tir.while', 'tir.block', 'tir.for', 'tir.select', 'tir.if_then_else', 'tir.and', 'tir.or']
  MATCH (ancestor)-[:CONTAINS]->(condition:Op) WHERE condition <> child AND CASE WHEN child:Block
    THEN condition.field IN ['condition', 'predicate'] OR (condition.field = 'extent' AND coalesce(ancestor.extent, 0) <= 0)
    ELSE ancestor.field IS NOT NULL AND (condition)-[:FLOWS_TO {operand: 0}]->(ancestor) END
  RETURN [condition.order, CASE WHEN condition.field = 'extent' THEN 'extent'
    WHEN ancestor.name = 'tir.or' OR child.field = 'else' OR (child)-[:FLOWS_TO {operand: 2}]->(ancestor) THEN 'false' ELSE 'true' END]
} + [(access)-[:CONTAINS]->(mask:Op {field: 'predicate'}) | [null, 'true']] AS guards
RETURN function.id AS function_id, elementId(function) AS function,
  any(name IN function.op_names WHERE name IN ['tir.break', 'tir.continue', 'tir.return', 'tir.unresolved']) AS has_early_exit,
  collect([
    elementId(access), access.name = 'tir.store',
    CASE buffer.name WHEN '' THEN coalesce(head([(buffer)-[:VIEW_OF]->(base) | 'a view of ' + base.name]), 'a buffer') ELSE buffer.name END,
    buffer.shape, buffer.bytes,
    // Lowering does not update the declared size of a flattened view, so the size of its storage applies.
    CASE WHEN (buffer)-[:VIEW_OF]->() AND NOT ({name: 'tir.match_buffer'})-[:CONTAINS]->(buffer)
      THEN coalesce(head(COLLECT { MATCH (buffer)-[:VIEW_OF*]->(storage) WHERE NOT (storage)-[:VIEW_OF]->() RETURN storage.bytes }), -1) END,
    COLLECT { MATCH (access)-[:CONTAINS]->(index:Op {field: 'index'}) RETURN index.order ORDER BY index.order },
    guards,
    // The source buffers of the chain of match_buffer regions, innermost first, each with the region's offsets.
    CASE WHEN (buffer)-[:VIEW_OF]->() THEN COLLECT {
      MATCH (buffer) (()<-[:CONTAINS]-(region WHERE region.name = 'tir.match_buffer')<-[:FLOWS_TO]-(:Buffer))+ (base)
      WITH base, region[-1] AS region ORDER BY region.order DESC
      RETURN [base.name, base.shape, COLLECT { MATCH (region)-[:CONTAINS]->(start:Op) RETURN start.order ORDER BY start.order }]
    } ELSE [] END
  ]) AS accesses
