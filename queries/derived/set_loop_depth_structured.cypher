// id: derived/set-loop-depth-structured
// title: Set the loop depth of the blocks inside structured loops
// parameters: $units (ids)
MATCH (unit:Unit) WHERE unit.id IN $units
CALL (unit) {
  MATCH (unit)-[:CONTAINS*0..]->(loop:Loop)
  WITH DISTINCT loop
  MATCH (loop)-[:CONTAINS*]->(block:Block)
  WITH DISTINCT loop, block
  WITH block, count(*) AS depth
  SET block.loop_depth = depth
} IN TRANSACTIONS OF 500 ROWS
