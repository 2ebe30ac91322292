"""Formatting results for terminals and for other programs."""
