// id: history/op-counts
// title: The number of ops in each unit version whose name matches a pattern
// parameters: $low, $high (the program's range of unit ids), $pattern (a regular expression)
MATCH (unit:Unit) WHERE $low <= unit.id < $high
WITH unit, unit.op_names AS names, unit.op_counts AS counts
// A function is an op too, although its op_counts do not include it.
WITH unit, reduce(total = CASE WHEN unit.op =~ $pattern THEN 1 ELSE 0 END,
  position IN [position IN range(0, size(names) - 1) WHERE names[position] =~ $pattern] | total + counts[position]) AS count
WHERE count > 0
RETURN collect([unit.id, count]) AS counts
