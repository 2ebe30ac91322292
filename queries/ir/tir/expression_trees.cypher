// id: tir/expression-trees
// title: The statements and expressions of $functions that can affect a FLOP count
// parameters: $functions (ids)
MATCH (function:Unit) WHERE function.id IN $functions
// A spatial axis that only indices use can affect the count only in a function that has a conditional.
WITH function, any(name IN function.op_names WHERE name IN ['tir.if', 'tir.if_then_else', 'tir.select']) AS has_conditional
CALL (function, has_conditional) {
  MATCH (function) ((parent)-[:CONTAINS]->(child) WHERE
    child:Block OR child:Op AND CASE
      WHEN child.field = 'index' THEN false
      WHEN child.field = 'extent' THEN parent.extent IS NULL
      WHEN child.name = 'tir.axis' THEN has_conditional OR child.attr_kind = 'reduce'
        OR EXISTS { (child)-[:FLOWS_TO]->(use) WHERE use.field <> 'index' }
      ELSE child.name <> 'tir.alloc_buffer' AND child.name <> 'tir.match_buffer'
    END
  )+ (node)
  RETURN collect([node.order, parent[-1].order, node.name, node.field, node.dtype, CASE
    WHEN node:Block THEN null
    WHEN node.name = 'tir.for' THEN [node.extent, node.attr_thread, node.line, CASE WHEN node.extent IS NULL
      THEN head([(node)-[:CONTAINS]->(:Block)-[:CONTAINS]->(induction_variable:Argument) | induction_variable.name]) END]
    WHEN node.name = 'tir.const' THEN node.attr_value
    // An induction variable is identified by its loop, and any other variable by its definition.
    WHEN node.name = 'tir.var' THEN head([(definition)-[:FLOWS_TO]->(node) | [
      CASE WHEN definition.induction THEN head([(loop)-[:CONTAINS]->(:Block)-[:CONTAINS]->(definition) | loop.order])
        ELSE definition.order END,
      definition.non_negative, node.variable
    ]])
    // A single-element local with a single write is equivalent to a binding.
    WHEN node.name = 'tir.store' THEN head([(node)-[:WRITES]->(local:Result {shape: [1]})
      WHERE COUNT { (local)<-[:WRITES|MAY_WRITE]-() } = 1 | local.order])
    WHEN node.name = 'tir.load' THEN CASE WHEN NOT node.dtype CONTAINS 'float'
      THEN head([(local:Result)-[use:FLOWS_TO]->(node) WHERE use.operand IS NOT NULL | local.order]) END
    WHEN node.name IN ['tir.add', 'tir.mul', 'tir.block'] THEN null
    ELSE {
      line: node.line, callee: node.callee, thread: node.attr_thread, kind: node.attr_kind, text: node.attr_text,
      result: node.results[0], written: head([(node)-[:WRITES]->(storage) | storage.order])
    }
  END]) AS nodes
}
RETURN function.id AS id, nodes
