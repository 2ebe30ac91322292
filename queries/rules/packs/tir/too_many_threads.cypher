// id: tir/too-many-threads
// title: A kernel has more threads in a block than a GPU allows
// severity: error
// examines: tir.for, tir.launch_thread
// The thread count of a block is the product of the largest threadIdx.x, .y and .z extents in an outermost thread binding.
WITH 1024 AS max_threads // parameter: the maximum number of threads in a block
MATCH (binding:Op) WHERE binding.name IN ['tir.for', 'tir.launch_thread'] AND binding.attr_thread STARTS WITH 'threadIdx'
MATCH (kernel:Op)-[:CONTAINS*0..]->(binding) WHERE kernel.attr_thread IS NOT NULL
WITH max_threads, binding, kernel ORDER BY kernel.order
WITH max_threads, binding, head(collect(kernel)) AS kernel
MATCH (binding)-[:CONTAINS]->(extent:Op {field: 'extent'})
WITH max_threads, kernel, binding.attr_thread AS axis, max(extent.attr_value) AS max_extent, count(extent.attr_value) < count(*) AS is_dynamic
ORDER BY axis
WITH max_threads, kernel, collect(max_extent) AS extents, true IN collect(is_dynamic) AS is_dynamic
WITH max_threads, kernel, extents, is_dynamic, reduce(product = 1.0, extent IN extents | product * extent) AS thread_count
WHERE thread_count > max_threads OR is_dynamic
RETURN kernel, thread_count <= max_threads AS unknown, CASE WHEN thread_count > max_threads
  THEN 'launches ' + reduce(text = toString(extents[0]), extent IN extents[1..] | text + ' x ' + extent)
    + ' threads in a block, and the limit is ' + max_threads
  ELSE 'the number of threads is known only at run time' END AS message
