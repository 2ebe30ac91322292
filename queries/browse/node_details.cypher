// id: browse/node_details
// title: The properties of one node, with its users, its callers and its sources
// parameters: $node (element id), $max_related (users, and sources), $first, $last (module indices)
MATCH (node) WHERE elementId(node) = $node
CALL (node) {
  CALL (node) {
    // An edge without `operand` forwards a value, and corresponds to no use in the text.
    MATCH (node)-[:CONTAINS*0..1]->(value)-[use:FLOWS_TO]->(user:Op) WHERE (value = node OR value:Result) AND use.operand IS NOT NULL
    RETURN user
    UNION
    MATCH (node:Buffer|Tensor)<-[:WRITES|VIEW_OF]-(user) RETURN user
    UNION
    MATCH (node:Block)<-[:BRANCHES_TO]-(block:Block)
    CALL (block) { MATCH (block)-[:CONTAINS]->(user:Op) RETURN user ORDER BY user.order DESC LIMIT 1 }
    RETURN user
  }
  WITH user ORDER BY user.order
  RETURN count(user) AS use_count, collect([user.owner, user.order, user.line, user.name,
    // The line count excludes an op's regions, whose lines belong to the nested ops.
    CASE WHEN (user)-[:CONTAINS]->(:Block) THEN 1 ELSE coalesce(user.end_line - user.line + 1, 1) END
  ])[..$max_related] AS users
}
RETURN labels(node) AS labels, properties(node) AS properties, use_count, users, COLLECT {
  MATCH (node:Unit)<-[use:CALLS|REFERS_TO]-(caller:Unit) WHERE use.first <= $last AND $first <= use.last
  RETURN [caller.id, use.site, use.line, '@' + coalesce(caller.attr_sym_name, caller.name)] ORDER BY caller.id, use.site
} AS callers, COLLECT {
  MATCH (node)<-[use:FLOWS_TO]-(source) WHERE use.control IS NULL
  RETURN [source.owner, source.order, source.line, CASE WHEN source:Op THEN coalesce(source.results[0], source.name) ELSE source.name END]
  ORDER BY use.operand, source.order LIMIT $max_related
} AS sources
