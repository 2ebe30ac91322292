// id: process-atomic/pre-check
// title: Every violation of rules 3 to 13, as its rule number, its kind, the tensor's magic and the values to report
// parameters: $units (ids)
MATCH (function:Function:Unit) WHERE function.id IN $units
MATCH (function)-[:CONTAINS]->(:Block)-[:CONTAINS]->(op:Op)
// A_MUL_Bt and A_MULACC_Bt are not checked upstream.
WHERE op.name IN ['A_MUL_B', 'A_MULACC_B', 'REDUCE_ACC', 'ATOMIC_RMW']
CALL (op) {
  WITH op WHERE op.name IN ['A_MUL_B', 'A_MULACC_B']
  OPTIONAL MATCH (op)-[:FLOWS_TO]->(output:Tensor) WHERE output.magic = op.outputs[0]
  UNWIND [
    CASE WHEN size(op.outputs) <> 1 THEN [3, 'outputs', null, size(op.outputs)] END,
    CASE WHEN output IS NOT NULL AND coalesce(output.space, '') <> 'L0C'
      THEN [4, 'output not in L0C', output.magic, output.space] END,
    // Upstream dereferences the first consumer without checking that one exists. Its intent is to fail.
    CASE WHEN output IS NOT NULL AND NOT EXISTS { (output)-[:FLOWS_TO]->() } THEN [4, 'unread', output.magic] END
  ] AS violation
  RETURN violation
  UNION ALL
  WITH op WHERE op.name IN ['REDUCE_ACC', 'ATOMIC_RMW']
  WITH op, op.name = 'ATOMIC_RMW' AS is_atomic,
    COLLECT {
      MATCH (tensor:Tensor)-[use:FLOWS_TO]->(op)
      WITH tensor, min(use.operand) AS position
      RETURN tensor ORDER BY position
    } AS inputs,
    COLLECT {
      MATCH (op)-[:FLOWS_TO]->(tensor:Tensor)
      RETURN tensor ORDER BY head([position IN range(0, size(op.outputs)) WHERE op.outputs[position] = tensor.magic])
    } AS outputs
  WITH op, is_atomic, inputs, outputs, head(inputs) AS input, head(outputs) AS output,
    CASE WHEN is_atomic THEN 9 ELSE 7 END AS memory_rule
  UNWIND [
    CASE WHEN input IS NULL THEN [CASE WHEN is_atomic THEN 8 ELSE 5 END, 'no input', null] END,
    CASE WHEN NOT is_atomic AND size(op.outputs) <> 1 THEN [6, 'outputs', null, size(op.outputs)] END
  ]
  + [tensor IN inputs WHERE coalesce(tensor.space, '') <> 'DEVICE_DDR' |
    [memory_rule, 'input not in DDR', tensor.magic, tensor.space]]
  + [tensor IN outputs WHERE coalesce(tensor.space, '') <> 'DEVICE_DDR' |
    [memory_rule, 'output not in DDR', tensor.magic, tensor.space]]
  + CASE WHEN is_atomic THEN [
    CASE
      // Undefined behavior upstream, which never checks the number of outputs.
      WHEN output IS NULL THEN [10, 'no output', null]
      WHEN input IS NULL THEN null
      WHEN size(output.shape) < size(input.shape) THEN [10, 'rank', output.magic, output.shape, input.shape]
      // Leading dimensions are aligned, and -1 is compared as a number.
      WHEN any(axis IN range(0, size(input.shape) - 1) WHERE output.shape[axis] < input.shape[axis])
        THEN [11, 'smaller', output.magic, output.shape, input.shape]
    END,
    CASE
      WHEN coalesce(op.layout, '') <> 'assemble' THEN [12, 'layout', null, op.layout]
      WHEN any(offset IN op.attr_offset WHERE offset < 0) THEN [13, 'offset', output.magic, op.attr_offset]
    END
  ] ELSE [] END AS violation
  RETURN violation
}
WITH function, op, violation WHERE violation IS NOT NULL
WITH function, op, collect(violation) AS violations
ORDER BY op.order
RETURN collect([function.id, op.magic, op.name, op.loc, violations]) AS ops
