// id: tile/lost-result
// title: A result goes nowhere, or a view writes an output
// severity: error
// at: before:RemoveRedundantOp
// examines: ASSEMBLE, VIEW, REGISTER_COPY
MATCH (op:Op)-[:FLOWS_TO]->(tensor:Tensor) WHERE op.name IN ['ASSEMBLE', 'VIEW', 'REGISTER_COPY']
WITH op, tensor, NOT (tensor)-[:FLOWS_TO]->() AS is_unread,
  EXISTS { MATCH (tensor)-[:VIEW_OF]->(raw:Buffer) MATCH (raw)<-[:VIEW_OF]-(:Tensor {outcast: true}) } AS is_output
WHERE CASE op.name WHEN 'VIEW' THEN is_output WHEN 'REGISTER_COPY' THEN is_unread
  ELSE is_unread AND NOT (is_output AND coalesce(tensor.space = 'DEVICE_DDR', false)) END
RETURN op, 'writes tensor ' + tensor.magic
  + CASE op.name WHEN 'VIEW' THEN ', which belongs to an outcast' ELSE ', which is neither read nor an output in DDR' END AS message
