"""Loading, lexing, rewriting and validating Cypher text. This package imports nothing else from `queries`."""
