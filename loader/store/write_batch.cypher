// id: store/write-batch
// title: Create nodes, then the edges between them by their list indices in the batch
// parameters: $node_templates, $node_properties, $template_labels, $template_properties, $external_ids, $contains,
//   $flows, $edges, $control, $requested_indices
// A negative list index addresses a node of $external_ids, which another batch created. No database index is used.
CALL () {
  UNWIND range(0, size($node_templates) - 1) AS node_index
  CREATE (node:$($template_labels[$node_templates[node_index]]))
  SET node = $template_properties[$node_templates[node_index]]
  SET node += $node_properties[node_index]
  RETURN collect(node) AS new_nodes
}
CALL () {
  UNWIND $external_ids AS id
  MATCH (node) WHERE elementId(node) = id
  RETURN collect(node) AS external_nodes
}
WITH new_nodes + external_nodes AS nodes
// A deleted external node would shift the indices of the others.
WHERE size(nodes) = size($node_templates) + size($external_ids)
CALL (nodes) {
  UNWIND range(0, size($contains) / 2 - 1) AS edge
  WITH nodes[$contains[2 * edge]] AS parent, nodes[$contains[2 * edge + 1]] AS child
  CREATE (parent)-[:CONTAINS]->(child)
}
CALL (nodes) {
  UNWIND range(0, size($flows) / 3 - 1) AS edge
  WITH nodes[$flows[3 * edge]] AS source, nodes[$flows[3 * edge + 1]] AS target, $flows[3 * edge + 2] AS operand
  CREATE (source)-[:FLOWS_TO {
    operand: CASE WHEN operand >= 0 THEN operand END,
    control: CASE WHEN operand = $control THEN true END
  }]->(target)
}
CALL (nodes) {
  UNWIND $edges AS edge
  WITH nodes[edge[1]] AS source, nodes[edge[2]] AS target, edge
  CREATE (source)-[new_edge:$(edge[0])]->(target)
  SET new_edge = edge[3]
}
RETURN [node_index IN $requested_indices | elementId(nodes[node_index])] AS ids
