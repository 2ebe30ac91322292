// id: tile/not-duplicated
// title: A gather or view still has several readers
// severity: error
// at: DuplicateOp
// examines: GATHER_IN_L1, VIEW
// Upstream's quirk is kept: a VIEW fails with exactly two readers that are not VIEWs, and passes with more.
MATCH (op:Op)-[:FLOWS_TO]->(tensor:Tensor) WHERE op.name IN ['GATHER_IN_L1', 'VIEW']
WITH op, COLLECT { MATCH (tensor)-[:FLOWS_TO]->(reader:Op) RETURN DISTINCT reader } AS readers
WHERE CASE op.name WHEN 'GATHER_IN_L1' THEN size(readers) <> 1
  ELSE NOT coalesce(op.attr_to_space, '') IN ['L1', 'BT', 'FIX_QUANT_PRE']
    AND size([reader IN readers WHERE reader.name <> 'VIEW']) = 2 END
RETURN op, 'has ' + size(readers) + ' readers, and each should have its own copy' AS message
