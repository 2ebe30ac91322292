// id: memory/large-buffer
// title: A buffer is larger than the scratchpad
// severity: error
// examines: memref.alloc
WITH 4096 AS max_bytes // parameter: the size of the scratchpad
MATCH (alloc:Op {name: 'memref.alloc'})
WHERE alloc.bytes IS NULL OR alloc.bytes > max_bytes
RETURN alloc, 'takes ' + coalesce(alloc.bytes + ' bytes', 'a dynamic size') AS message, alloc.bytes IS NULL AS unknown
