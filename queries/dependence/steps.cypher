// id: dependence/steps
// title: The description of some nodes, in the form that dependence/closure returns
// parameters: $nodes (element ids)
UNWIND $nodes AS id
MATCH (node) WHERE elementId(node) = id
RETURN collect([
  0, CASE WHEN NOT node:MemoryState AND (NOT node:Decision OR node.site IS NOT NULL) THEN node.owner END,
  node.name, node.loc, last(node.loc_stack),
  node:Op AND node.effects IS NULL AND node.role IS NULL, [node.order], [coalesce(node.line, 0)],
  [[labels(node), node.text, node.type, node.magic, node.site]]
]) AS groups
