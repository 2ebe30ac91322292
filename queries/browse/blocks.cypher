// id: browse/blocks
// title: The blocks of a unit, each with its parent, its successors, and the names of its first and last ops
// parameters: $unit (id), $max_blocks, $max_op_names (per block)
MATCH (unit:Unit {id: $unit})-[:CONTAINS*]->(block:Block) WHERE block.owner = $unit
WITH DISTINCT block LIMIT $max_blocks
MATCH (parent)-[:CONTAINS]->(block)
WITH block, parent, COLLECT { MATCH (block)-[:CONTAINS]->(op:Op) RETURN op ORDER BY op.order } AS ops
RETURN elementId(block) AS element_id, block {.order, .line, .name, .index, .region, .field} AS block,
  parent {.order, .line, .name, is_loop: parent:Loop AND parent:Op} AS parent,
  head(COLLECT {
    MATCH (parent)<-[:CONTAINS*]-(ancestor:Block) WHERE ancestor.owner = $unit
    RETURN ancestor.order ORDER BY ancestor.order DESC
  }) AS enclosing_block_order,
  COLLECT { MATCH (block)-[:BRANCHES_TO]->(successor) RETURN DISTINCT successor.order } AS successor_orders,
  size(ops) AS op_count,
  [op IN CASE WHEN size(ops) > $max_op_names THEN ops[..$max_op_names - 2] + ops[-1..] ELSE ops END | op.name] AS op_names
ORDER BY block.order
