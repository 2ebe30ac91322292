// id: node-selectors/suggestions
// title: The valid lines, value names, magics or source locations, to suggest for a selector that matched nothing
// parameters: $units (ids), $kind (line, value, magic or loc)
MATCH (unit:Unit)-[:CONTAINS*0..]->(node:Op|Value) WHERE unit.id IN $units AND node.owner = unit.id
UNWIND CASE $kind
  WHEN 'line' THEN [node.line]
  WHEN 'magic' THEN [node.magic]
  WHEN 'loc' THEN [node.loc]
  ELSE CASE WHEN node:Value THEN [node.name] ELSE node.results END
END AS candidate
RETURN collect(DISTINCT candidate) AS candidates
