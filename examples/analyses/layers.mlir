func.func @square(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = stablehlo.multiply %x, %x : tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}
func.func @project(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = stablehlo.dot %x, %x : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}
func.func @layer(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = call @project(%x) : (tensor<4x4xf32>) -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}
func.func @model(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = call @square(%x) : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = call @layer(%0) : (tensor<4x4xf32>) -> tensor<4x4xf32>
  return %1 : tensor<4x4xf32>
}
