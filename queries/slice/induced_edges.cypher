// id: slice/induced-edges
// title: The dependence edges among some nodes, with each Decision replaced by its op
// parameters: $units (ids), $keys (of the nodes), $memory, $control
// placeholder: MEMORY_EDGE = MEMORY_FLOWS_TO
MATCH (unit:Unit)-[:CONTAINS*0..]->(source) WHERE unit.id IN $units AND «key(source)» IN $keys
WITH DISTINCT source
MATCH (source)-[edge:FLOWS_TO|CONTROLS|«MEMORY_EDGE»]->(target)
WHERE «key(target)» IN $keys
WITH source, target,
  CASE WHEN edge.control OR type(edge) = 'CONTROLS' THEN 'control' WHEN type(edge) = 'FLOWS_TO' THEN 'value' ELSE 'memory' END AS kind
WHERE CASE kind WHEN 'control' THEN $control WHEN 'memory' THEN $memory ELSE true END
RETURN collect(DISTINCT [
  [source.owner, coalesce(source.site, source.order)], [target.owner, coalesce(target.site, target.order)], kind
]) AS edges
