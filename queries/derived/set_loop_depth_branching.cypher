// id: derived/set-loop-depth-branching
// title: Add control-flow loops to the loop depth of their blocks, and of the blocks nested in those
// parameters: $blocks (lists of: element id, the number of loops that contain the block, whether it is a loop header)
UNWIND $blocks AS entry
MATCH (member:Block) WHERE elementId(member) = entry[0]
SET member.loop_header = CASE WHEN entry[2] THEN true END
WITH member, entry[1] AS loop_count
MATCH (member)-[:CONTAINS*0..]->(block:Block)
WITH DISTINCT member, loop_count, block
WITH block, sum(loop_count) AS loop_count
SET block.loop_depth = block.loop_depth + loop_count
