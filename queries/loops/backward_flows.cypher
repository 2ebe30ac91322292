// id: loops/backward-flows
// title: The uses that do not follow their definitions. Every dependence cycle contains one
// parameters: $units (ids)
MATCH (unit:Unit) WHERE unit.id IN $units AND 'FLOWS_TO' IN unit.backward
MATCH (unit)-[:CONTAINS*0..]->(source) WHERE source.owner = unit.id
WITH DISTINCT unit, source
MATCH (source)-[edge:FLOWS_TO]->(user) WHERE user.order <= source.order AND edge.control IS NULL AND NOT user:Argument
RETURN collect(DISTINCT [coalesce(unit.group, unit.id), elementId(source), elementId(user), source.order, user.order]) AS flows
