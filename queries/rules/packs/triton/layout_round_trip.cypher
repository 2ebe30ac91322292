// id: triton/layout-round-trip
// title: A value is converted to another layout and back
// severity: warning
// examines: *.convert_layout
// Between the two conversions there is nothing, or only elementwise arithmetic with constants and splats, which works
// in any layout.
MATCH (source)-[:FLOWS_TO]->(first_conversion:Op)
WHERE first_conversion.name IN ['ttg.convert_layout', 'triton_gpu.convert_layout']
MATCH (first_conversion)
  (()-[:FLOWS_TO]->(step:Op WHERE step.dialect IN ['arith', 'math'] OR step.name = first_conversion.name))* (successor)
WITH DISTINCT source, first_conversion, successor
WITH source, first_conversion, collect(successor) AS successors
UNWIND successors AS second_conversion
// A tensor's layout is what follows its first comma.
WITH first_conversion, successors, second_conversion,
  coalesce(source.type, source.types[0]) AS source_type, second_conversion.types[0] AS result_type
WHERE second_conversion <> first_conversion AND second_conversion.name = first_conversion.name
  AND source_type CONTAINS ',' AND source_type <> first_conversion.types[0]
  AND substring(source_type, size(split(source_type, ',')[0])) = substring(result_type, size(split(result_type, ',')[0]))
MATCH (second_conversion)
  (()<-[:FLOWS_TO]-(step:Op WHERE step IN successors AND step <> first_conversion))* (predecessor)
WITH DISTINCT first_conversion, successors, second_conversion, predecessor
WITH first_conversion, successors, second_conversion, collect(predecessor) AS chain
// An operand from outside the chain may be the reason for the intermediate layout.
WHERE none(predecessor IN chain WHERE EXISTS {
  MATCH (input)-[:FLOWS_TO]->(predecessor)
  WHERE NOT input IN successors AND NOT (input:Op AND input.name IN ['arith.constant', 'tt.splat'])
})
WITH second_conversion, max(first_conversion.line) AS line
RETURN second_conversion, 'converts back to the layout that the value had before line ' + line AS message
