// id: cookbook/in-loops
// title: Ops inside loops
MATCH (block:Block)-[:CONTAINS]->(op:Op {name: 'ttg.convert_layout'})
WHERE block.loop_depth > 0
RETURN op, block.loop_depth AS depth
