func.func @sum_rows(%in: memref<64x32xf32>, %out: memref<32xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %total = memref.alloc() : memref<32xf32>
  scf.for %i = %c0 to %c64 step %c1 {
    %row = memref.alloc() : memref<32xf32> loc("rows.py":12:9)
    %view = memref.subview %in[%i, 0] [1, 32] [1, 1] : memref<64x32xf32> to memref<32xf32, strided<[1], offset: ?>>
    memref.copy %view, %row : memref<32xf32, strided<[1], offset: ?>> to memref<32xf32>
    linalg.add ins(%row, %total : memref<32xf32>, memref<32xf32>) outs(%total : memref<32xf32>)
    memref.dealloc %row : memref<32xf32>
  }
  memref.copy %total, %out : memref<32xf32> to memref<32xf32>
  memref.dealloc %total : memref<32xf32>
  %first = memref.load %total[%c0] : memref<32xf32> loc("rows.py":15:12)
  return %first : f32
}
