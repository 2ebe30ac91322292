// id: cookbook/unread-stores
// title: Writes to local storage that nothing reads
MATCH (write:Op)-[:ACCESSES {mode: 'write'}]->(object:MemoryObject {kind: 'allocation'})
WHERE object.escapes IS NULL AND object.leaked IS NULL AND NOT (object)<-[:ACCESSES {mode: 'read'}]-()
RETURN write, object.name AS storage
