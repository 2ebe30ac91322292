// id: dependence/closure
// title: For each of some searches, the nodes that its seeds reach within their function, forward by default
// parameters: $searches (a number, the seeds' element ids, the orders of visited nodes, and an index into $cut_edges),
//   $cut_edges (lists of the keys of edges not to follow), $forward, $memory, $control, $possible,
//   $stop_nodes (element ids of nodes not to expand), $excluded (element ids of nodes not to enter), $details
// placeholder: ARROW_START = -
// placeholder: ARROW_END = ->
// placeholder: MEMORY_EDGE = MEMORY_FLOWS_TO
// placeholder: IS_FOLLOWED = coalesce(edge.possible, $memory OR $control OR $possible)
// placeholder: MAX_DEPTH =
UNWIND $searches AS search
CALL (search) {
  WITH search, search[2] AS visited, $cut_edges[search[3]] AS cut_edges
  UNWIND search[1] AS id
  MATCH (seed) WHERE elementId(seed) = id
  MATCH (seed) (()«ARROW_START»[edge:FLOWS_TO|CONTROLS|«MEMORY_EDGE»]«ARROW_END»(next) WHERE
    «IS_FOLLOWED»
    AND ($stop_nodes = [] OR NOT elementId(CASE WHEN $forward THEN startNode(edge) ELSE endNode(edge) END) IN $stop_nodes)
    AND ($excluded = [] OR NOT elementId(next) IN $excluded)
    AND (isEmpty(visited) OR NOT next.order IN visited)
    AND (isEmpty(cut_edges) OR NOT (startNode(edge):Call OR endNode(edge):Call)
      OR NOT «edge_key(edge)» IN cut_edges)
  ){0,«MAX_DEPTH»} (node)
  RETURN DISTINCT node
}
// A map projection reads a node's properties in one pass, which is four times faster than reading them one by one.
WITH search[0] AS number, node, CASE
  WHEN $details AND NOT node:MemoryState AND (NOT node:Decision OR node.site IS NOT NULL)
  THEN node {.owner, .order, .name, .line, .end_line, .loc, .role, .effects}
  ELSE node {.order}
END AS projection
// Ops that differ only in order and line are returned as two lists of integers, which transfer fastest.
WITH number, projection.owner AS owner, projection.name AS name, projection.loc AS loc,
  projection.effects IS NULL AND projection.role IS NULL AS is_undescribed,
  CASE WHEN projection.loc IS NOT NULL THEN last(node.loc_stack) END AS outer_loc,
  projection.owner IS NULL OR (node:Op AND projection.line IS NOT NULL AND projection.end_line IS NULL) AS is_plain,
  collect(node) AS nodes, collect(projection.order) AS orders, collect(coalesce(projection.line, 0)) AS lines
RETURN collect([number, owner, name, loc, outer_loc, is_undescribed, orders, CASE WHEN $details THEN lines ELSE [] END,
  CASE WHEN NOT is_plain THEN [node IN nodes | [labels(node), node.text, node.type, node.magic, node.site]] END
]) AS groups
