// id: triton/missing-barrier
// title: No barrier separates two conflicting accesses to shared memory
// severity: error
// examines: ttg.barrier, ttg.local_barrier, gpu.barrier
// One of the accesses is a write, and they are to the same slot in different layouts, or to buffers whose assigned
// addresses overlap. The rule applies once barriers have been placed: the module has ttg.shared, and a function has both
// a barrier and a buffer with allocation.offset. If a branch decides whether a barrier executes, the answer is unknown.
MATCH (module:Module)
WITH module, COLLECT {
  MATCH (module)-[:CONTAINS]->(kernel:Function)
  WHERE module.`attr_ttg.shared` IS NOT NULL
    // A kernel may have barriers of its own before the pass that places the others.
    AND NOT coalesce(module.pass CONTAINS CASE module.when WHEN 'before' THEN 'Membar' ELSE 'SharedMemory' END, false)
    AND any(name IN kernel.op_names WHERE name IN ['ttg.barrier', 'ttg.local_barrier', 'gpu.barrier'])
  RETURN kernel
} AS kernels
UNWIND CASE kernels WHEN [] THEN [null] ELSE kernels END AS kernel
OPTIONAL MATCH (kernel)-[:CONTAINS*]->(first:Op)-[hazard:HAZARD {kind: 'race'}]->(second:Op)
RETURN CASE WHEN kernel IS NULL THEN module ELSE second END AS offending_node,
  CASE WHEN kernel IS NULL THEN 'barriers have not been placed yet' ELSE
    CASE WHEN second.effects = ['read'] THEN 'reads' ELSE 'accesses' END + ' shared memory that other threads '
    + CASE WHEN first.effects = ['read'] THEN 'read' ELSE 'access' END + ' on line ' + first.line
    + ', with no barrier in between' END AS message,
  hazard.possible IS NOT NULL AS unknown, kernel IS NULL AS skipped
