// id: tile/matmul-input
// title: A matmul's input doesn't come through a cube buffer
// severity: error
// at: before:AssignMemoryType
// examines: A_MUL_B
MATCH (producer:Op)-[:FLOWS_TO]->(tensor:Tensor)-[:FLOWS_TO]->(matmul:Op {name: 'A_MUL_B'})
WHERE NOT producer.name IN ['L1_TO_L0A', 'L1_TO_L0B', 'L1_TO_L0At', 'L1_TO_L0Bt', 'VEC_DUP']
  AND NOT (producer.name IN ['VIEW', 'SLICE']
    AND coalesce(producer.attr_to_space, 'UNKNOWN') IN ['L0A', 'L0B', 'L0AMX', 'L0BMX', 'BT', 'FIX_QUANT_PRE', 'UNKNOWN'])
RETURN matmul, 'reads tensor ' + tensor.magic + ' from ' + producer.name + ' ' + producer.magic AS message
