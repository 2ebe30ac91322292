// id: node-selectors/dumps
// title: The dumps that span a line, or those with the given indices, and the line at which each prints its units
// parameters: $program (element id), $line, $indices (module indices, or null to select by $line)
MATCH (program:Program)-[:CONTAINS]->(module:Module) WHERE elementId(program) = $program
  AND CASE WHEN $indices IS NULL THEN module.line <= $line <= module.end_line ELSE module.index IN $indices END
RETURN module.index AS index, module.file AS file, module.printed AS units, module.printed_at AS lines
ORDER BY index
