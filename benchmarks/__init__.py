"""Benchmarks of explorer against other tools. Run `python -m benchmarks --help`."""
