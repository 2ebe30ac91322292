"""Symbolic counts over dynamic sizes. This package is independent of any IR and of the database."""
