"""What queries need to know about MLIR beyond the dialect data."""
