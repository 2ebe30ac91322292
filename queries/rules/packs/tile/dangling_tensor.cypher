// id: tile/dangling-tensor
// title: A tensor is read and never made, or a reshape is never read
// severity: error
// at: before:RemoveRedundantReshape
MATCH (tensor:Tensor)
WITH tensor, CASE
  WHEN NOT coalesce(tensor.incast, false) AND (tensor)-[:FLOWS_TO]->() AND NOT ()-[:FLOWS_TO]->(tensor)
    THEN 'is read, but has no producer and is no incast'
  WHEN (:Op {name: 'RESHAPE'})-[:FLOWS_TO]->(tensor) AND NOT (tensor)-[:FLOWS_TO]->() THEN "is a RESHAPE's result that nothing reads"
END AS violation
WHERE violation IS NOT NULL
RETURN tensor, 'tensor ' + tensor.magic + ' ' + violation AS message
