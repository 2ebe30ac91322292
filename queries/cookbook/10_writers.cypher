// id: cookbook/writers
// title: The ops that write each buffer
MATCH (writer:Op)-[:WRITES]->(storage)
RETURN storage, collect(writer) AS writers
