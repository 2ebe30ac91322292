// id: triton-ascend/cube-control-flow
// title: Control flow in a Cube scope depends on work that only the Vector core can do
// severity: warning
// examines: scope.scope
// This is AnalyzeCubeControlFlowInputChain. The inputs of an scf.if are its condition, those of an scf.for its bounds and
// step, and those of any other scf op all its operands. The chain goes through operands, and stops at block arguments.
MATCH (scope:Op {name: 'scope.scope'}) WHERE scope.`attr_hivm.tcore_type` = 'CUBE'
MATCH (scope)-[:CONTAINS*]->(control:Op {dialect: 'scf'})<-[use:FLOWS_TO]-(input)
WHERE use.operand < CASE control.name WHEN 'scf.for' THEN 3 ELSE use.operand + 1 END
WITH DISTINCT control, input
MATCH (input) (()<-[step:FLOWS_TO|CONTAINS WHERE step.operand IS NOT NULL OR (type(step) = 'CONTAINS' AND endNode(step):Result)]-())* (source)
WITH DISTINCT control, source
WHERE source:Op AND (source.name = 'linalg.reduce'
  OR (source.name IN ['arith.select', 'math.floor'] AND source.types[0] =~ 'tensor<(?![*]).*'))
WITH control, source ORDER BY source.order DESC
WITH control, head(collect(source)) AS source
RETURN control, 'depends on the ' + source.name + ' on line ' + source.line + ', so the module falls back' AS message
