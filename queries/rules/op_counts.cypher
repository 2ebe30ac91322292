// id: rules/op-counts
// title: The op counts by name of the given units, the attribute names of the given modules, and the database's op count
// parameters: $units (ids), $modules (element ids)
CALL () { MATCH (:Op) RETURN count(*) AS database_op_count }
RETURN COLLECT {
  MATCH (unit:Unit) WHERE unit.id IN $units AND unit.superseded IS NULL
  // A function counts as an op, but its stored op_names do not include it.
  WITH coalesce(unit.op_names, []) + CASE WHEN unit:Function THEN [coalesce(unit.op, 'function')] ELSE [] END AS names,
    coalesce(unit.op_counts, []) + 1 AS counts
  UNWIND range(0, size(names) - 1) AS index
  WITH names[index] AS name, sum(counts[index]) AS count
  RETURN [name, count]
} AS counts, COLLECT {
  UNWIND $modules AS id
  MATCH (module:Module) WHERE elementId(module) = id
  UNWIND [key IN keys(module) WHERE key STARTS WITH 'attr_'] AS key
  RETURN DISTINCT substring(key, 5)
} AS attributes, database_op_count
