// id: matching/op-tree
// title: Every node of some units, with its parent, its operands and the buffers that it writes
// parameters: $units (ids)
MATCH (unit:Unit) WHERE unit.id IN $units
MATCH (unit) (()-[:CONTAINS]->(child WHERE NOT child:Unit|MemoryObject|MemoryState|Decision))* (node)
WITH DISTINCT unit, node
RETURN coalesce(unit.group, unit.id) AS group, collect([
  labels(node),
  CASE WHEN node.form IS NOT NULL THEN node {.form, .name, .op, .order, .line, .text, .role}
    WHEN node:Tensor THEN node {.*, raw_type: head([(node)-[:VIEW_OF]->(raw_tensor) | raw_tensor.type])}
    ELSE properties(node) END,
  CASE WHEN node <> unit THEN head([(parent)-[:CONTAINS]->(node) | parent.order]) END,
  // The edge from a producer to its tensor has no operand index.
  [(source)-[use:FLOWS_TO]->(node) WHERE use.operand IS NOT NULL OR node:Tensor | [coalesce(use.operand, -1), source.order]],
  [(node)-[:WRITES]->(buffer:Buffer) | buffer.order]
]) AS nodes
