// id: derived/units-with-loops
// title: The units of a load that have structured loops, and those that have a backward branch
// parameters: $low, $high (the load's range of unit ids)
MATCH (unit:Unit) WHERE $low <= unit.id < $high
RETURN collect(CASE WHEN unit.loops > 0 THEN unit.id END) AS structured,
  collect(CASE WHEN 'BRANCHES_TO' IN unit.backward THEN unit.id END) AS branching
