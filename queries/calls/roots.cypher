// id: calls/roots
// title: A program's entry points: its public functions, and the module-level ops that have no symbol or are public
// parameters: $units (ids), $modules (element ids)
MATCH (module:Module)-[:CONTAINS]->(top_level:Unit) WHERE elementId(module) IN $modules
// A unit in a nested module is an entry point only if that module is public too.
MATCH (top_level)-[:CONTAINS*0..]->(unit:Unit) WHERE unit.id IN $units AND (unit = top_level OR top_level.parts IS NOT NULL)
WITH DISTINCT top_level, unit
WHERE CASE WHEN unit:Function
  THEN unit.declaration IS NULL AND coalesce(unit.attr_sym_visibility, 'public') = 'public'
    AND (unit = top_level OR coalesce(top_level.attr_sym_visibility, 'public') = 'public')
  ELSE unit.attr_sym_name IS NULL OR (unit.parts IS NULL AND coalesce(top_level.attr_sym_visibility, 'public') = 'public')
END
RETURN collect(unit.id) AS roots
