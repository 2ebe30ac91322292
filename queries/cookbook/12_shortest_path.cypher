// id: cookbook/shortest-path
// title: A shortest path between two ops
MATCH (load:Op {name: 'tt.load'}), (store:Op {name: 'tt.store'})
WHERE load.owner = store.owner
MATCH path = shortestPath((load)-[:FLOWS_TO|WRITES*]->(store))
RETURN path LIMIT 5
