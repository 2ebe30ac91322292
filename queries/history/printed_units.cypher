// id: history/printed-units
// title: For each of some unit versions, the dumps before a pass that print it
// parameters: $program (element id), $units (ids)
MATCH (program:Program)-[:CONTAINS]->(module:Module {when: 'before'}) WHERE elementId(program) = $program
UNWIND [unit IN module.printed WHERE unit IN $units] AS unit
WITH unit, module.index AS index ORDER BY index
RETURN unit, collect(index) AS modules
