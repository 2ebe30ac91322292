// id: rules/free-hazards
// title: The frees and calls with their later accesses to the same buffer, and the accesses to each parameter
// parameters: $units (ids), $frees (op names)
MATCH (unit:Unit) WHERE unit.id IN $units AND 'ACCESSES' IN unit.edge_types
WITH collect(unit) AS units
CALL (units) {
  UNWIND [unit IN units WHERE 'HAZARD' IN unit.edge_types] AS unit
  MATCH (unit)-[:CONTAINS]->(object:MemoryObject)<-[release:ACCESSES]-(source) WHERE release.mode IN ['free', 'pass']
  WITH DISTINCT coalesce(unit.group, unit.id) AS body, source
  MATCH (source)-[hazard:HAZARD]->(target) WHERE hazard.kind = 'pass' OR (hazard.kind = 'free' AND source.name IN $frees)
  WITH body, source, hazard, target ORDER BY source.line
  RETURN collect([
    body, source.order, source.line, hazard.kind = 'pass', hazard.operand,
    elementId(target), target.order, hazard.mode, hazard.target_operand, hazard.relation, hazard.possible IS NOT NULL
  ]) AS hazards
}
CALL (units, hazards) {
  UNWIND CASE WHEN any(hazard IN hazards WHERE hazard[3] OR hazard[7] = 'pass') THEN units ELSE [] END AS unit
  MATCH (unit)-[:CONTAINS]->(object:MemoryObject) WHERE object.kind = 'argument' AND object.index IS NOT NULL
  MATCH (object)<-[access:ACCESSES]-(op) WHERE access.mode <> 'free' OR op.name IN $frees
  RETURN collect(DISTINCT [
    unit.id, object.index, access.mode, access.definite IS NOT NULL, access.possible IS NOT NULL,
    CASE access.mode WHEN 'pass' THEN [op.order, access.operand] END
  ]) AS parameter_accesses
}
RETURN hazards, parameter_accesses
