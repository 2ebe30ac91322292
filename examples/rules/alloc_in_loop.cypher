// id: memory/alloc-in-loop
// title: Allocation inside a loop
// severity: warning
MATCH (block:Block)-[:CONTAINS]->(alloc:Op {name: 'memref.alloc'})
WHERE block.loop_depth > 0
RETURN alloc, 'allocates on every iteration' AS message
