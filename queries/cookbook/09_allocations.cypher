// id: cookbook/allocations
// title: The largest allocations
MATCH (allocation:Op)
WHERE 'allocate' IN allocation.effects AND allocation.bytes IS NOT NULL
RETURN allocation, allocation.bytes AS bytes, allocation.space AS space
ORDER BY bytes DESC LIMIT 10
