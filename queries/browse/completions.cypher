// id: browse/completions
// title: The labels, edge types and property names in the database, and the property names in a sample of some units
// parameters: $units (ids), $sample_size (nodes)
RETURN COLLECT { CALL db.labels() YIELD label RETURN label ORDER BY label } AS labels,
  COLLECT { CALL db.relationshipTypes() YIELD relationshipType RETURN relationshipType ORDER BY relationshipType } AS edge_types,
  COLLECT { CALL db.propertyKeys() YIELD propertyKey RETURN propertyKey ORDER BY propertyKey } AS property_names,
  COLLECT {
    MATCH (unit:Unit)-[:CONTAINS*0..]->(node) WHERE unit.id IN $units
    WITH node LIMIT $sample_size
    UNWIND keys(node) AS property_name
    RETURN DISTINCT property_name ORDER BY property_name
  } AS sampled_property_names
