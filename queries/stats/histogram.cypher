// id: stats/histogram
// title: The number of ops of each name
// parameters: $units (ids), $include_superseded (true if the user selected the units by name)
// A superseded tile graph has its leaves in the same module, so including it would count their ops twice.
MATCH (unit:Unit) WHERE unit.id IN $units AND ($include_superseded OR unit.superseded IS NULL)
UNWIND range(0, size(unit.op_names) - 1) AS index
RETURN unit.op_names[index] AS name, sum(unit.op_counts[index]) AS count
ORDER BY count DESC, name
