// id: browse/enclosing_statements
// title: For each node of a unit that has no `text`, such as an expression, the nearest ancestor that has one
// parameters: $unit (id)
MATCH (:Unit {id: $unit})-[:CONTAINS*0..]->(statement:Op|Function) WHERE statement.text IS NOT NULL
MATCH (statement) (()-[:CONTAINS]->(child WHERE child.text IS NULL))+ (node)
RETURN collect([node.order, statement.order]) AS order_pairs
