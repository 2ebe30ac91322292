// id: process-atomic/post-check
// title: The ops that the pass should have removed, in the row format of pre_check.cypher
// parameters: $units (ids)
MATCH (function:Function:Unit) WHERE function.id IN $units
  AND any(name IN function.op_names WHERE name IN ['REDUCE_ACC', 'ATOMIC_RMW'])
MATCH (function)-[:CONTAINS]->(:Block)-[:CONTAINS]->(op:Op) WHERE op.name IN ['REDUCE_ACC', 'ATOMIC_RMW']
WITH function, op, CASE op.name WHEN 'REDUCE_ACC' THEN 14 ELSE 15 END AS rule
ORDER BY rule, op.order
RETURN collect([function.id, op.magic, op.name, op.loc, [[rule, 'remains', op.outputs[0]]]]) AS ops
