"""Strongly connected components and witness cycles, computed in the database for any edge type."""
