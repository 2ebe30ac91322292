// id: anchor/candidates
// title: The blocks of $functions that have an init, each with the loop that TVM's GetEnclosingLoop returns for it
// parameters: $functions (ids)
MATCH (function:Unit) WHERE function.id IN $functions
CALL (function) {
  // Blocks inside an init are skipped.
  MATCH (function) (()-[:CONTAINS]->(child WHERE child:Block AND child.field <> 'init' OR child:Op AND child.field IS NULL))+
    (block:Op {name: 'tir.block'})-[:CONTAINS]->(:Block {field: 'init'})
  WITH block ORDER BY block.order
  RETURN collect(block) AS blocks
}
CALL (function) {
  // TVM traverses the body without descending into sequences, and keeps the last sequence that it visits.
  OPTIONAL MATCH (function)
    ((parent WHERE parent.sequence IS NULL)-[:CONTAINS]->(child WHERE child:Block OR child:Op AND child.field IS NULL))+
    (sequence:Block {sequence: true})
  RETURN sequence ORDER BY sequence.order DESC LIMIT 1
}
CALL (blocks, sequence) {
  UNWIND blocks AS block
  // The loop must be a direct child of that sequence, with no other block between it and the candidate.
  // Only the block is bound, so that the traversal goes up from it instead of down every loop of the sequence.
  WITH block, head(COLLECT {
    MATCH (block) (()<-[:CONTAINS]-(ancestor WHERE ancestor:Block OR ancestor:Op AND ancestor.name <> 'tir.block'))+ (loop)<-[:CONTAINS]-(suite)
    WHERE loop.name = 'tir.for' AND loop.enclosed IS NULL AND suite.order = sequence.order
    RETURN loop
  }) AS loop
  WITH block, loop ORDER BY block.order
  RETURN collect([
    block.order, block.attr_name, block.line, loop.order, loop.line,
    head([(loop)-[:CONTAINS]->(:Block)-[:CONTAINS]->(induction_variable:Argument) | induction_variable.name])
  ]) AS candidates
}
RETURN function.id AS function_id, sequence IS NOT NULL AS has_sequence, candidates,
  // An unresolved statement, such as a macro call, may expand to any blocks.
  CASE WHEN 'tir.unresolved' IN function.op_names THEN head(COLLECT {
    MATCH (function)-[:CONTAINS*]->(unresolved:Op {name: 'tir.unresolved'}) WHERE unresolved.field IS NULL
    RETURN [unresolved.attr_text, unresolved.line] ORDER BY unresolved.order
  }) END AS unresolved_statement
