"""The reader for PyPTO's JSON dumps of tensor, tile, root and leaf graphs."""
