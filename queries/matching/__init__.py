"""Matching the units, ops or findings of one version of a program with those of another."""
