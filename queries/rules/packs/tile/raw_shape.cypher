// id: tile/raw-shape
// title: A tensor covers only a part of its raw tensor
// severity: error
// at: SplitRawTensor
// The raw tensors of incasts and outcasts are exempt.
MATCH (tensor:Tensor)-[:VIEW_OF]->(raw:Buffer)
WHERE tensor.shape <> raw.shape AND NOT EXISTS { (boundary_tensor:Tensor)-[:VIEW_OF]->(raw) WHERE boundary_tensor.incast OR boundary_tensor.outcast }
RETURN tensor, 'tensor ' + tensor.magic + ' is ' + tensor.type + ', and its raw tensor ' + raw.type AS message
