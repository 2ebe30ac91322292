// id: cookbook/reaching-stores
// title: The writes that may reach each read in the same function
MATCH (write:Op)-[:ACCESSES {mode: 'write'}]->(object:MemoryObject)
MATCH (write)-[first:MEMORY_FLOWS_TO]->(next) WHERE first.object = object.order
MATCH (next) ((:MemoryState)-[:MEMORY_FLOWS_TO]->())* (read:Op)
RETURN DISTINCT read, object.name AS storage, write
