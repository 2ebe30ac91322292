// id: tile/mixed-cores
// title: A subgraph reads both vector and cube memory
// severity: warning
// at: IntraSubgraphAdapter
// PyPTO allows this on the architecture DAV_3510, which a dump does not record. Disable the rule for that target.
MATCH (tensor:Tensor)-[:FLOWS_TO]->(op:Op)
WHERE tensor.space IN ['UB', 'L1', 'L0A', 'L0B', 'L0C'] AND op.subgraph IS NOT NULL
WITH op, tensor.space AS space ORDER BY op.order
WITH op.owner AS function, op.subgraph AS subgraph, head(collect(CASE space WHEN 'UB' THEN op END)) AS vector_op,
  head(collect(CASE WHEN space <> 'UB' THEN op END)) AS cube_op
WHERE vector_op IS NOT NULL AND cube_op IS NOT NULL
RETURN vector_op, 'reads UB in subgraph ' + subgraph + ', where ' + cube_op.name + ' ' + cube_op.magic + ' reads cube memory' AS message
