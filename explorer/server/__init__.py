"""Access to Neo4j: either a per-user managed server, or the external server at EXPLORER_NEO4J_URI."""
