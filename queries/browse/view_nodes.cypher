// id: browse/view_nodes
// title: The displayed properties of some nodes, their enclosing ops, and the edges between them
// parameters: $nodes (element ids)
UNWIND $nodes AS element_id
MATCH (node) WHERE elementId(node) = element_id
WITH node, element_id ORDER BY node.owner, node.order
RETURN element_id, labels(node) AS labels,
  node {.owner, .order, .line, .name, .results, .type, .types, .space, .magic, .subgraph, .callee, .index, .pass, .attr_value,
    .dtype, .variable, .buffer, .attr_name} AS properties,
  COLLECT {
    MATCH (node)<-[:CONTAINS*0..]-(child)<-[:CONTAINS]-(:Block)<-[:CONTAINS]-(ancestor) WHERE ancestor.owner = node.owner
    RETURN DISTINCT [ancestor.order, ancestor.line, ancestor.name, ancestor:Function]
  } AS ancestors,
  COLLECT {
    MATCH (node)-[edge]->(target) WHERE elementId(target) IN $nodes
      // An expression flows to its parent, so the CONTAINS edge between them is redundant.
      AND NOT (edge:CONTAINS AND target:Op AND (target)-[:FLOWS_TO]->(node))
    RETURN DISTINCT [elementId(target), type(edge), coalesce(edge.control, false)]
  } AS edges,
  COUNT {
    MATCH (node)-[:FLOWS_TO|WRITES|MAY_WRITE|BRANCHES_TO|FEEDS]-(neighbor) WHERE NOT elementId(neighbor) IN $nodes
    RETURN DISTINCT neighbor
  } AS hidden_neighbor_count
