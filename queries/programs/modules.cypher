// id: programs/modules
// title: A program's modules in order, optionally filtered by index or by pass
// parameters: $program (element id), $indices (list, or null), $pass_name (lower-case name or flag, or null)
MATCH (program:Program)-[:CONTAINS]->(module:Module) WHERE elementId(program) = $program
  AND ($indices IS NULL OR module.index IN $indices)
  AND ($pass_name IS NULL OR $pass_name IN [toLower(module.pass), module.flag] OR toLower(module.pass) ENDS WITH '::' + $pass_name)
WITH module ORDER BY module.index
RETURN collect([
  module.index, module.pass, module.when, module.file, module.line, module.end_line, module.target, module.changed,
  coalesce(module.side, 0), module.previous, coalesce(module.partial, false), coalesce(module.incomplete, false),
  coalesce(module.position, []), coalesce(module.gap, false), coalesce(module.failed, false), elementId(module)
]) AS modules
