// id: cycles/witness
// title: A shortest cycle through each of some edges
// parameters: $edges (pairs of element ids: tail and head, which differ)
// placeholder: EDGE_TYPE = FLOWS_TO
// placeholder: RANK = order
// placeholder: EDGE_PREDICATE = true
// placeholder: NODE_PREDICATE = true
UNWIND $edges AS endpoints
MATCH (tail) WHERE elementId(tail) = endpoints[0]
MATCH (head) WHERE elementId(head) = endpoints[1]
MATCH path = shortestPath((head)-[:«EDGE_TYPE»*]->(tail))
WHERE all(edge IN relationships(path) WHERE «EDGE_PREDICATE») AND all(node IN nodes(path) WHERE «NODE_PREDICATE»)
RETURN endpoints[1] AS head, [node IN nodes(path) | node.«RANK»] AS ranks
