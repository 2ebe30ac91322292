// id: cookbook/producers
// title: The producers of an op's operands
MATCH (producer)-[use:FLOWS_TO]->(dot:Op {name: 'tt.dot'})
WHERE use.operand IS NOT NULL
RETURN dot, use.operand AS operand, producer
ORDER BY dot.line, operand
