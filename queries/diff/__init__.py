"""The structural difference between two modules, independent of value names."""
