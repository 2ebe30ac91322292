// id: tir/size-names
// title: The names that may denote a dynamic size in $functions: size variables, scalar parameters, bindings and dimensions
// parameters: $functions (ids)
MATCH (function:Unit)-[:CONTAINS]->(:Block)-[:CONTAINS]->(value:Value) WHERE function.id IN $functions
UNWIND CASE WHEN value.shape IS NULL AND value.dtype CONTAINS 'int' THEN [value.name] ELSE value.dimensions END AS name
WITH DISTINCT name WHERE name =~ '[^\\W\\d]\\w*'
RETURN collect(name) AS size_names
