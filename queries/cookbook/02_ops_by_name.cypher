// id: cookbook/ops-by-name
// title: Ops by name
MATCH (op:Op {name: 'tt.load'})
RETURN op, op.loc AS source
