module {
  func.func @clamp(%x: f32) -> f32 {
    return %x : f32
  }
  func.func @scale(%x: f32) -> f32 attributes {cuf.proc_attr = #cuf.cuda_proc<host_device>} {
    %0 = fir.call @clamp(%x) : (f32) -> f32
    return %0 : f32
  }
  func.func @kernel(%x: f32) attributes {cuf.proc_attr = #cuf.cuda_proc<global>} {
    %0 = fir.call @scale(%x) : (f32) -> f32
    return
  }
  func.func @host(%x: f32) {
    %0 = fir.call @scale(%x) : (f32) -> f32
    return
  }
}
