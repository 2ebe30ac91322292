// id: tile/reshape-chain
// title: A RESHAPE feeds a RESHAPE
// severity: error
// at: RemoveRedundantReshape
// examines: RESHAPE
MATCH (first:Op {name: 'RESHAPE'})-[:FLOWS_TO]->(:Tensor)-[:FLOWS_TO]->(second:Op {name: 'RESHAPE'})
RETURN second, 'reshapes the result of RESHAPE ' + first.magic + ', which the pass should have merged' AS message
