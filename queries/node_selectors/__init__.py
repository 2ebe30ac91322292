"""Node selectors: the part of a `PLACE` that identifies a line, a function, a value or an op."""
