// id: tir/barriers
// title: The conditions and loop extents that enclose a barrier and depend on a thread index
// parameters: $units (ids)
// Nodes that are matched by name have no label. With one, the planner may scan the name index once for each row.
MATCH (function:Function:Unit) WHERE function.id IN $units AND 'tir.tvm_storage_sync' IN function.op_names
MATCH (function)-[:CONTAINS*]->(barrier {name: 'tir.tvm_storage_sync'})
WHERE NOT barrier.text =~ '.*["\']warp["\'].*'
WITH DISTINCT function, barrier
MATCH (condition:Op)<-[:CONTAINS]-(ancestor)-[:CONTAINS]->(:Block)-[:CONTAINS*]->(barrier)
WHERE condition.field IN ['condition', 'predicate', 'extent'] AND ancestor.name IN ['tir.if', 'tir.while', 'tir.block', 'tir.for']
MATCH (condition) (()<-[:FLOWS_TO]-(source WHERE NOT source:Buffer))+ (thread_index)
WITH DISTINCT function, barrier, ancestor, condition, thread_index
MATCH (binding:Op)-[:CONTAINS]->(:Block)-[:CONTAINS]->(thread_index:Argument) WHERE binding.attr_thread STARTS WITH 'threadIdx'
RETURN function.id AS function_id, elementId(barrier) AS barrier, condition.order AS condition, ancestor.name AS ancestor_name,
  ancestor.line AS line, min(binding.attr_thread) AS thread_axis
ORDER BY condition
