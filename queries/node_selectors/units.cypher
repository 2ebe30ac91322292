// id: node-selectors/units
// title: The functions and module-level ops in scope, with their line ranges
// parameters: $units (ids), $name (a symbol, or null for all)
MATCH (unit:Unit) WHERE unit.id IN $units
WITH unit, CASE WHEN unit:Function THEN unit.name ELSE unit.attr_sym_name END AS symbol
WHERE $name IS NULL OR symbol = $name
WITH unit, symbol ORDER BY unit.first, unit.line, unit.id
RETURN collect([
  unit.id, elementId(unit), symbol, coalesce(unit.op, unit.name), unit:Function, unit.file, unit.line, unit.end_line,
  unit.first, coalesce(unit.parts, [])
]) AS units
