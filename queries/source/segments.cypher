// id: source/segments
// title: The compressed segments of a file that overlap a line range
// parameters: $program (element id), $file, $first, $last (line numbers, or null for the entire file)
MATCH (program:Program)-[:HAS_SOURCE]->(segment:Source {file: $file}) WHERE elementId(program) = $program
  AND ($first IS NULL OR (segment.line <= $last AND $first <= segment.end_line))
RETURN segment.line AS line, segment.encoding AS encoding, segment.data AS data
ORDER BY segment.index
