// Lowered to func.func, with a name on the list.
module {
  func.func @flash_varlen_fwd_kernel(%q: memref<?xf16>) {
    return
  }
}

// -----

// The same kernel as Triton first prints it.
module {
  tt.func public @flash_varlen_fwd_kernel(%q: !tt.ptr<f16>) {
    tt.return
  }
}

// -----

// An earlier check has already given up.
module attributes {triton_ascend.dynamic_cv_pipeline.rc = 1 : i32} {
  func.func @softmax_kernel(%x: memref<?xf16>) {
    return
  }
}
