// id: tile/subgraph-id
// title: An op's subgraph id is out of range
// severity: error
// at: GraphPartition, IntraSubgraphAdapter, before:PreGraphProcess, before:SubgraphToFunction
MATCH (function:Function {graph: 'tile'})-[:CONTAINS]->(:Block)-[:CONTAINS]->(op:Op)
WHERE NOT 0 <= coalesce(op.subgraph, -1) < function.subgraphs AND NOT (op.name = 'NOP' AND op.inputs = [] AND op.outputs = [])
RETURN op, 'is in ' + coalesce('subgraph ' + op.subgraph, 'no subgraph') + ', and the function has ' + function.subgraphs AS message
