// id: loops/branches
// title: The branches of the units that have a backward branch, by region
// parameters: $units (ids)
MATCH (unit:Unit) WHERE unit.id IN $units AND 'BRANCHES_TO' IN unit.backward
MATCH (unit)-[:CONTAINS*0..]->(parent)-[:CONTAINS]->(source:Block)-[:BRANCHES_TO]->(target:Block)
WITH DISTINCT unit, parent, source, target
RETURN unit.id AS unit, parent.order AS parent_order, source.region AS region,
  collect([elementId(source), elementId(target), source.index, target.index, target.name, target.line, target.loop_depth])
    AS branches
