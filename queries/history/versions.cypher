// id: history/versions
// title: The lifetimes of some unit versions
// parameters: $units (ids), $include_superseded
// A superseded tile graph has the same ops as its leaf functions, which would be counted twice.
MATCH (unit:Unit) WHERE unit.id IN $units AND ($include_superseded OR unit.superseded IS NULL)
RETURN collect([
  unit.id, CASE WHEN unit:Function THEN unit.name END, unit.first, unit.last, coalesce(unit.first_seen, false),
  // The predecessor of a new unit is the previous version of its container.
  head([(previous:Unit)-[:NEXT]->(unit) | previous.id]
    + [(previous:Unit)-[:NEXT]->(:Unit {first: unit.first})-[:CONTAINS]->(:Block)-[:CONTAINS]->(unit) | previous.id]),
  EXISTS { (unit)-[:NEXT]->() }
]) AS versions
