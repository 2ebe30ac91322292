"""Backward and forward program slices."""
