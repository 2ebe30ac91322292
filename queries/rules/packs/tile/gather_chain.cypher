// id: tile/gather-chain
// title: A GATHER_IN_L1 feeds a GATHER_IN_L1
// severity: error
// at: before:DuplicateOp
// examines: GATHER_IN_L1
MATCH (first:Op {name: 'GATHER_IN_L1'})-[:FLOWS_TO]->(:Tensor)-[:FLOWS_TO]->(second:Op {name: 'GATHER_IN_L1'})
RETURN second, 'reads the result of GATHER_IN_L1 ' + first.magic AS message
