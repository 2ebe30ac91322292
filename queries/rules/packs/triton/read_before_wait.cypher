// id: triton/read-before-wait
// title: Shared memory is read before the asynchronous copy into it is waited for
// severity: error
// examines: *.async_copy_global_to_local, *.async_tma_copy_global_to_local
// A wait leaves its last `num` commit groups in flight, counted across iterations. A pipelined loop fills one slot of a
// buffer while it reads another, so slot indices are evaluated for up to 12 iterations. A read is a finding only if it
// is of a slot that is being copied into, or if no write to the buffer has completed at all. If a branch decides
// whether the wait executes, the answer is unknown. Any call or wait_barrier is taken to complete every copy.
MATCH (copy:Op)-[hazard:HAZARD {kind: 'async'}]->(read:Op)
RETURN read, 'reads shared memory that the copy on line ' + copy.line + ' may still be filling' AS message,
  hazard.possible IS NOT NULL AS unknown
