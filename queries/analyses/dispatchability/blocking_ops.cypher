// id: dispatchability/blocking-ops
// title: The first non-dispatchable op, the direct calls and the call edges of each function in $functions
// parameters: $functions (ids), $first, $last (module indices), and from op_classes.py:
//   $supported_dialects, $supported_ops, $call_ops, $unfusable_ops, $impure_ops
MATCH (function:Unit) WHERE function.id IN $functions
CALL (function) {
  // Only top-level ops: an op with a region is itself not dispatchable, so its nested ops are irrelevant.
  MATCH (function)-[:CONTAINS]->(:Block)-[:CONTAINS]->(op:Op|Function)
  WITH op, CASE
    WHEN op:Function THEN 'region'
    WHEN op.name = 'unreadable' THEN 'unreadable'
    WHEN NOT (coalesce(op.dialect, '') IN $supported_dialects OR op.name IN $supported_ops) THEN 'unknown-dialect'
    WHEN op.name IN $call_ops AND op.callee IS NOT NULL THEN 'call'
    WHEN op.name IN $call_ops OR op.name ENDS WITH '.call_indirect' THEN 'indirect-call'
    WHEN op.role = 'return' THEN null
    WHEN op.name IN $unfusable_ops THEN 'not-fusable'
    // An empty region has no block, so it is detected in the op's text.
    WHEN op.hidden_region OR op.text CONTAINS '({…}' OR EXISTS { (op)-[:CONTAINS]->(:Block) } THEN 'region'
    WHEN op.effects IS NULL OR size(op.effects) > 0 OR op.name IN $impure_ops THEN 'effects'
  END AS reason
  WHERE reason IS NOT NULL
  WITH op, reason, [op.order, reason, coalesce(op.op, op.name), op.line, op.callee] AS row ORDER BY op.order
  RETURN head(collect(CASE WHEN reason <> 'call' THEN row END)) AS blocking_op,
    collect(CASE WHEN reason = 'call' THEN row END) AS calls
}
CALL (function) {
  MATCH (function)-[edge:CALLS]->(callee) WHERE edge.first <= $last AND $first <= edge.last
  RETURN collect([edge.site, elementId(edge), callee.id]) AS edges
}
RETURN collect([function.id, coalesce(function.declaration, false), blocking_op, calls, edges]) AS functions
