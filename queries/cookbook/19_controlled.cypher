// id: cookbook/controlled
// title: The ops that each condition controls
MATCH (condition:Op|Value)-[edge:CONTROLS|FLOWS_TO]->(next) WHERE edge:CONTROLS OR edge.control
MATCH (next) ((:Decision)-[:CONTROLS]->())* (op:Op)
RETURN condition, collect(DISTINCT op) AS controlled
