"""Example queries that run unchanged in `explorer query`, Neo4j Browser and `explorer open`."""
