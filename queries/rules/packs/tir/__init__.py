"""Rules for TVM TIR."""
