// id: matching/units
// title: The units in scope, with the names and digests by which they are matched
// parameters: $units (ids)
MATCH (unit:Unit) WHERE unit.id IN $units
WITH unit ORDER BY unit.first, unit.line, unit.id
RETURN collect([
  unit.id, coalesce(unit.group, unit.id), CASE WHEN unit:Function THEN unit.name ELSE unit.attr_sym_name END,
  coalesce(unit.op, unit.name), unit:Function, unit.line, unit.first, unit.digest, coalesce(unit.parts, [])
]) AS units
