"""Rules for MLIR of any dialect."""
