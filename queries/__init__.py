"""Queries and analyses over the stored graph. Cypher matches and traverses, and Python processes the rows."""
