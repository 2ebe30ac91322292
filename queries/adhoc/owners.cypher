// id: adhoc/owners
// title: The units with the given ids, and the program of each given module
// parameters: $owners (unit ids), $modules (element ids)
RETURN COLLECT {
  MATCH (unit:Unit) WHERE unit.id IN $owners
  RETURN [unit.id, CASE WHEN unit:Function THEN unit.name END, unit.file, unit.first, unit.last]
} AS units, COLLECT {
  MATCH (program:Explorer:Program)-[:CONTAINS]->(module) WHERE elementId(module) IN $modules
  RETURN [elementId(module), program.id]
} AS modules
