// id: tile/valid-shape
// title: A result's valid shape is missing or too large
// severity: error
// at: InferDynShape
MATCH (op:Op)-[:FLOWS_TO]->(tensor:Tensor)
WITH op, tensor, tensor.dyn_valid_shape AS valid_shape
WITH op, tensor, CASE
  WHEN coalesce(valid_shape, []) = [] THEN 'has no valid shape'
  WHEN size(valid_shape) <> size(tensor.shape) THEN 'has a valid shape of another rank'
  WHEN op.name <> 'BRCB' AND (tensor.outcast OR (tensor)-[:FLOWS_TO]->())
    AND any(axis IN range(0, size(valid_shape) - 1) WHERE 0 <= tensor.shape[axis] < toInteger(valid_shape[axis]))
    THEN 'has a valid shape larger than ' + tensor.type
  WHEN op.name = 'COPY_IN' AND op.attr_valid_shape = [] THEN 'is copied in without a valid shape'
END AS violation
WHERE violation IS NOT NULL
RETURN DISTINCT tensor, 'tensor ' + tensor.magic + ' ' + violation AS message
