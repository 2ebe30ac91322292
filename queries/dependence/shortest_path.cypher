// id: dependence/shortest-path
// title: A shortest path within a function, for the first of some pairs of nodes that has one
// parameters: $pairs (of element ids), $avoids_calls; $cut_edges, $memory, $control, $possible and $excluded (as in
//   dependence/closure)
// placeholder: MEMORY_EDGE = MEMORY_FLOWS_TO
// placeholder: IS_FOLLOWED = coalesce(edge.possible, $memory OR $control OR $possible)
UNWIND $pairs AS pair
MATCH (source) WHERE elementId(source) = pair[0]
MATCH (target) WHERE elementId(target) = pair[1]
MATCH path = shortestPath((source)-[:FLOWS_TO|CONTROLS|«MEMORY_EDGE»*]->(target))
WHERE none(node IN nodes(path) WHERE elementId(node) IN $excluded OR ($avoids_calls AND node:Call))
  AND all(edge IN relationships(path) WHERE «IS_FOLLOWED»
    AND ($cut_edges = [] OR NOT «edge_key(edge)» IN $cut_edges))
WITH path LIMIT 1
RETURN [node IN nodes(path) | [elementId(node), node.owner, node.order]] AS nodes,
  [edge IN relationships(path) | [
    CASE WHEN edge.control OR type(edge) = 'CONTROLS' THEN 'control' WHEN type(edge) = 'FLOWS_TO' THEN 'operand' ELSE 'memory' END,
    edge.possible IS NOT NULL
  ]] AS edges
