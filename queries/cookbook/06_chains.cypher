// id: cookbook/chains
// title: A chain of ops: a multiply whose only user is an add
MATCH (multiply:Op {name: 'arith.mulf'})-[:FLOWS_TO]->(add:Op {name: 'arith.addf'})
WHERE COUNT { (multiply)-[:FLOWS_TO]->() } = 1
RETURN multiply, add
