// id: rules/cross-block-uses
// title: The blocks of each function, and the uses whose dominance does not follow from the order of the text
// parameters: $units (ids), $functions (op names)
MATCH (unit:Unit) WHERE unit.id IN $units AND unit.op IN $functions
  AND ('BRANCHES_TO' IN unit.edge_types OR 'FLOWS_TO' IN unit.backward)
CALL (unit) {
  MATCH (unit)-[:CONTAINS*]->(block:Block)
  WITH DISTINCT block
  MATCH (parent)-[:CONTAINS]->(block)
  RETURN collect(block) AS block_nodes, collect([
    block.order, parent.order, head([(outer:Block)-[:CONTAINS]->(parent) | outer.order]), block.region, block.index,
    parent:Function OR parent:Loop OR parent.effects IS NOT NULL, [(block)-[:BRANCHES_TO]->(next) | next.order]
  ]) AS blocks
}
CALL (block_nodes) {
  UNWIND block_nodes AS block
  MATCH (block)-[:CONTAINS]->(definition)
  UNWIND [definition] + [(definition)-[:CONTAINS]->(result:Result) | result] AS value
  MATCH (value)-[use:FLOWS_TO]->(user) WHERE use.operand IS NOT NULL
  MATCH (user_block:Block)-[:CONTAINS]->(user)
  WHERE value.order >= user.order OR (block.index > 0 AND user_block <> block)
  RETURN collect([
    elementId(user), user.order, user_block.order, definition.order, block.order,
    coalesce(value.results[0], value.name), value.line
  ]) AS uses
}
RETURN blocks, uses
