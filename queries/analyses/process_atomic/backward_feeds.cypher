// id: process-atomic/backward-feeds
// title: The edges from a subgraph to one with a lower id. Every cycle of subgraphs contains one
// parameters: $units (ids)
MATCH (function:Function:Unit) WHERE function.id IN $units AND 'FEEDS' IN function.backward
MATCH (function)-[:CONTAINS]->(producer:Subgraph)-[:FEEDS]->(consumer:Subgraph) WHERE consumer.order <= producer.order
RETURN collect([function.id, elementId(producer), elementId(consumer), producer.order, consumer.order]) AS feeds
