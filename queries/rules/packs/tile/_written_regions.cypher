// id: tile/written-regions
// title: The regions that assembles and copies write in each tensor that has several such writers
// parameters: $units (ids)
MATCH (function:Function:Unit) WHERE function.id IN $units
MATCH (function)-[:CONTAINS]->(:Block)-[:CONTAINS]->(write)-[:FLOWS_TO]->(tensor:Tensor)
WHERE write.name IN ['ASSEMBLE', 'CONTRACT', 'COPY_OUT'] AND NOT coalesce(write.attr_op_attr_atomic_add, 0) IN [1, true]
MATCH (source:Tensor)-[:FLOWS_TO {operand: 0}]->(write)
// toInteger returns null for a scalar that is not a constant.
WITH tensor, write,
  CASE WHEN write.attr_dyn_offset <> [] THEN [start IN write.attr_dyn_offset | toInteger(start)] ELSE write.attr_offset END AS offset,
  CASE WHEN write.attr_valid_shape <> [] THEN [extent IN write.attr_valid_shape | toInteger(extent)]
    WHEN source.dyn_valid_shape <> [] THEN [extent IN source.dyn_valid_shape | toInteger(extent)] ELSE source.shape END AS shape
WHERE size(offset) = size(shape) AND all(start IN offset WHERE start IS NOT NULL) AND all(extent IN shape WHERE extent > 0)
WITH tensor, collect([offset, shape, write.name + ' ' + write.magic]) AS regions
WHERE size(regions) > 1
RETURN collect([elementId(tensor), tensor.magic, regions]) AS tensors
