"""The MLIR reader. It parses the custom and generic syntax of any dialect without a per-dialect grammar."""
