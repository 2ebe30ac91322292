"""IREE's dispatchability analysis as of July 2020, which finds the functions that can run in a single dispatch."""
