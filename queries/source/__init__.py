"""The stored text of programs."""
