"""Properties that are computed from the graph after each load, and stored in it."""
