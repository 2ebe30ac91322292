"""Rules for Triton IR."""
