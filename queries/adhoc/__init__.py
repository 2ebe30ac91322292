"""Execution of ad hoc Cypher queries that users write."""
