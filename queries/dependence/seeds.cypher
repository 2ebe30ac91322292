// id: dependence/seeds
// title: The nodes at which to start a traversal from some selected nodes
// parameters: $nodes (element ids), $forward, $memory, $control, $is_named (whether the selector names a value)
// placeholder: UNION_DECLARED_SEEDS =
UNWIND $nodes AS id
MATCH (selected) WHERE elementId(selected) = id
CALL (selected) {
  MATCH (selected:Op|Value) RETURN selected AS seed
  UNION
  MATCH (selected:Op)-[:CONTAINS]->(seed:Result) RETURN seed
  UNION
  // Forward, a function or a loop is represented by its arguments.
  MATCH (selected)-[:CONTAINS]->(:Block {index: 0})-[:CONTAINS]->(seed:Value) WHERE $forward RETURN seed
  UNION
  // Backward, a function is represented by its returns and writes.
  MATCH (selected:Function)-[:CONTAINS*]->(seed:Op)
  WHERE NOT $forward AND (seed.role = 'return' OR (seed)-[:WRITES]->() OR (seed)-[:MEMORY_FLOWS_TO]->(:MemoryState))
  RETURN seed
  UNION
  // Backward, a buffer is represented by the writes to it.
  MATCH (unit:Unit {id: selected.owner})-[:CONTAINS]->(object:MemoryObject {origin: selected.order})
  WHERE $memory AND NOT $forward AND (selected:Value OR $is_named)
  MATCH (writer)-[access:ACCESSES]->(object) WHERE access.mode IN ['write', 'pass'] AND access.possible IS NULL
  UNWIND CASE access.mode WHEN 'write' THEN [writer]
    ELSE [(writer)-[:MEMORY_FLOWS_TO]->(state:MemoryState {object: object.order}) | state] END AS seed
  RETURN seed
  UNION
  // Forward, a branch or an op with regions is also represented by what it decides.
  MATCH (:Unit {id: selected.owner})-[:CONTAINS]->(seed:Decision {site: selected.order}) WHERE $forward RETURN seed
  UNION
  MATCH (selected:Op)<-[:FLOWS_TO]-(condition)-[:FLOWS_TO {control: true}]->(target:Op)
  WHERE $forward AND $control AND (selected)-[:CONTAINS]->(:Block)
  WITH selected, condition, target, EXISTS { (selected)-[:CONTAINS]->(condition) } AS is_expression
  WHERE is_expression OR EXISTS { (target)<-[:CONTAINS*]-(selected) }
  RETURN CASE WHEN is_expression THEN condition ELSE target END AS seed
  «UNION_DECLARED_SEEDS»
  UNION
  // A yield or a branch has no outgoing edge: its operands flow directly to the values that receive them.
  MATCH (parent)-[:CONTAINS]->(:Block)-[:CONTAINS]->(selected:Op)<-[:FLOWS_TO]-(producer)-[flow:FLOWS_TO]->(seed:Value)
  WHERE $forward AND selected.role IN ['yield', 'branch'] AND flow.operand IS NULL AND (parent)-[:CONTAINS*..2]->(seed)
  RETURN seed
}
RETURN DISTINCT elementId(seed) AS id, seed.owner AS owner, seed.order AS order
