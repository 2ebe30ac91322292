// id: browse/unit_summaries
// title: For some units, their `order`, whether they are declarations, and their op counts
// parameters: $units (ids)
MATCH (unit:Unit) WHERE unit.id IN $units
RETURN collect([
  unit.id, unit.order, coalesce(unit.declaration, false), reduce(total = 0, count IN coalesce(unit.op_counts, []) | total + count)
]) AS units
