// id: tile/split-reshape
// title: An on-chip RESHAPE is not in its neighbours' subgraph
// severity: error
// at: PreGraphProcess
// examines: RESHAPE
MATCH (reshape:Op {name: 'RESHAPE'})-[:FLOWS_TO]-(tensor:Tensor)-[:FLOWS_TO]-(neighbor:Op)
WHERE tensor.space <> 'DEVICE_DDR' AND neighbor.subgraph <> reshape.subgraph
WITH reshape, min(tensor.magic) AS tensor
RETURN reshape, 'shares the on-chip tensor ' + tensor + ' with another subgraph' AS message
