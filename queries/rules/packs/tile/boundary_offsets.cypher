// id: tile/boundary-offsets
// title: A view or assemble at the function's border has no scalar offsets
// severity: error
// at: ExpandFunction
// examines: VIEW, ASSEMBLE
MATCH (op:Op) WHERE op.name IN ['VIEW', 'ASSEMBLE']
  AND ((:Tensor {incast: true})-[:FLOWS_TO]->(op) OR (op)-[:FLOWS_TO]->(:Tensor {outcast: true}))
  AND (op.attr_dyn_offset = [] OR (op.name = 'VIEW' AND op.attr_valid_shape = []))
RETURN op, 'touches an incast or outcast without scalar ' + CASE op.attr_dyn_offset WHEN [] THEN 'offsets' ELSE 'valid dims' END AS message
