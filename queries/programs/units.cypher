// id: programs/units
// title: The ids of the functions and module-level ops, at any depth, in a range of modules
// parameters: $low, $high (the program's half-open range of unit ids), $first, $last (module indices)
MATCH (unit:Unit) WHERE $low <= unit.id < $high AND unit.first <= $last AND $first <= unit.last
RETURN collect(unit.id) AS units
