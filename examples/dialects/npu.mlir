func.func @total(%input: memref<64xf32>) -> f32 {
  %local = npu.alloc : memref<64xf32, 1>
  npu.dma %input, %local : memref<64xf32>, memref<64xf32, 1>
  %sum = npu.sum %local : memref<64xf32, 1>
  return %sum : f32
}
