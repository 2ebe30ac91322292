// id: cookbook/reaches
// title: The loads that a store's value depends on
MATCH (store:Op {name: 'tt.store'})<-[:FLOWS_TO {operand: 1}]-(value)
// Return DISTINCT end nodes, because enumerating every path would not finish.
MATCH (value)<-[:FLOWS_TO|WRITES*0..]-(load:Op {name: 'tt.load'})
RETURN DISTINCT store, load
