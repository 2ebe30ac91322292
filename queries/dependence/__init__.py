"""Traversal of data, memory and control dependences, which slices and paths share."""
