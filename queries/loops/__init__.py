"""Structured loops, control-flow loops, recursion and dependence cycles."""
