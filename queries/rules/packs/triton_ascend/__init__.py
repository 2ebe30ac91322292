"""Rules for the checks that make triton-ascend fall back from its dynamic CV pipeline."""
