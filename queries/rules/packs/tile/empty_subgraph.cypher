// id: tile/empty-subgraph
// title: A subgraph has no op
// severity: error
// at: GraphPartition, before:SubgraphToFunction
MATCH (function:Function {graph: 'tile'})
WITH function, COUNT { (function)-[:CONTAINS]->(subgraph:Subgraph) WHERE 0 <= subgraph.index < function.subgraphs } AS nonempty_count
WHERE nonempty_count < function.subgraphs
RETURN function, 'has ' + function.subgraphs + ' subgraphs, and ops in only ' + nonempty_count AS message
