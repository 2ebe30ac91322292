func.func @update(%a: memref<f32>, %b: memref<f32>, %x: f32) -> f32 {
  memref.store %x, %a[] : memref<f32>
  %y = memref.load %b[] : memref<f32>
  %scratch = memref.alloca() : memref<f32>
  memref.store %y, %scratch[] : memref<f32>
  return %y : f32
}
