"""triton-ascend's AnalyzeName pass, which excludes blocklisted kernels from the dynamic CV pipeline."""
