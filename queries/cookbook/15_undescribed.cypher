// id: cookbook/undescribed
// title: Ops with unknown effects: undescribed ops and calls
MATCH (op:Op)
WHERE op.effects IS NULL
RETURN op.name AS name, count(*) AS count
ORDER BY count DESC
