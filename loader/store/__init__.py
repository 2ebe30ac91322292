"""Write the readers' records to Neo4j, commit a load atomically, and delete the loads that are not programs."""
