// id: cookbook/by-source-line
// title: Ops by source location
MATCH (op:Op)
WHERE op.loc IS NOT NULL
WITH op, split(op.loc, ':') AS parts
RETURN parts[0] + ':' + parts[1] AS source, count(*) AS ops, collect(DISTINCT op.name) AS names
ORDER BY ops DESC LIMIT 10
