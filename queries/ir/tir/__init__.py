"""TVM TIR: its functions and expressions, FLOP counts, and integer range analysis."""
