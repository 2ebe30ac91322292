// id: calls/edges
// title: The calls, the references to functions, and the calls that are unresolved or indirect
// parameters: $units (ids), $first, $last (module indices)
CALL () {
  MATCH (caller:Unit)-[use:CALLS|REFERS_TO]->(callee:Unit)
  WHERE caller.id IN $units AND use.first <= $last AND $first <= use.last AND (use:CALLS OR callee:Function)
  RETURN caller, callee.id AS target, null AS name, CASE WHEN use:CALLS THEN 'call' ELSE 'reference' END AS kind,
    use.line AS line
  UNION ALL
  MATCH (call:Call) WHERE call.owner IN $units
  WITH call.owner AS owner, collect(call) AS calls
  MATCH (caller:Unit {id: owner})
  WITH caller, calls, [(caller)-[use:CALLS]->() WHERE use.first <= $last AND $first <= use.last | use.site] AS resolved_sites
  UNWIND [call IN calls WHERE NOT call.order IN resolved_sites] AS call
  RETURN caller, null AS target, call.callee AS name,
    CASE WHEN call.callee IS NULL THEN 'indirect' ELSE 'unresolved' END AS kind, call.line AS line
}
WITH caller, target, name, kind, line ORDER BY line
WITH caller, target, name, kind, count(*) AS count, collect(line) AS lines
ORDER BY caller.first, caller.line, caller.id, lines[0], target
RETURN collect([caller.id, target, name, kind, count, lines]) AS edges
