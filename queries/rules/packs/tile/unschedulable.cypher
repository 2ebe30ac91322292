// id: tile/unschedulable
// title: A leaf is not ready to be scheduled
// severity: error
// at: before:OoOSchedule
MATCH (leaf:Function {graph: 'leaf'})-[:CONTAINS]->(:Block)-[:CONTAINS]->(node:Op|Tensor)
WITH node, CASE
  WHEN node:Tensor AND node.space <> node.space_tobe THEN 'is in ' + node.space + ', and is to be in ' + node.space_tobe
  WHEN node:Tensor AND node.boundary = false AND node.space <> 'DEVICE_DDR' AND node.mem_id IS NULL THEN 'has no mem_id'
  WHEN node:Call THEN 'a leaf may hold no CALL'
  WHEN node.name IN ['VIEW', 'ASSEMBLE', 'RESHAPE'] AND EXISTS {
    (input:Tensor {space: 'UB'})-[:FLOWS_TO]->(node)-[:FLOWS_TO]->(output:Tensor {space: 'UB'}) WHERE input.mem_id <> output.mem_id
  } THEN "doesn't share its input's mem_id"
END AS violation
WHERE violation IS NOT NULL
RETURN node, CASE WHEN node:Tensor THEN 'tensor ' + node.magic + ' ' ELSE '' END + violation AS message
