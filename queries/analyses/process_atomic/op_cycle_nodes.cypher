// id: process-atomic/op-cycle-nodes
// title: The ops and tensors of $units that $orders selects
// parameters: $units (ids), $orders (lists of orders, by function id as a string)
MATCH (function:Function:Unit) WHERE function.id IN $units
WITH function, $orders[toString(function.id)] AS orders
MATCH (function)-[:CONTAINS]->(:Block)-[:CONTAINS]->(node) WHERE node.order IN orders
RETURN collect([function.id, node.order, node:Op, node.magic, node.name, node.loc]) AS nodes
