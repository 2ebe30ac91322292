"""flang's cuf-duplicate-device-func pass, which copies CUDA Fortran procedures for the GPU."""
