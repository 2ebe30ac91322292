// id: tile/accumulator-type
// title: A tensor in L0C is neither FP32 nor INT32
// severity: error
// at: PreGraphProcess
MATCH (tensor:Tensor {space: 'L0C'})
WHERE NOT tensor.dtype IN ['FP32', 'INT32']
RETURN tensor, 'tensor ' + tensor.magic + ' is ' + tensor.dtype + ' in L0C' AS message
