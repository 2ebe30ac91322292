// id: mlir/allowed-types
// title: A value's type is outside the allowed ones
// severity: error
// A tensor, vector or memref is judged by its element type. An entry may leave out what is in angle brackets, or end
// in a star: --param 'types=f16,f32,i*,!tt.ptr'
WITH null AS types // parameter: the element types that may occur
MATCH (value:Op|Value)
// An op with several results has a node for each.
WHERE value:Value OR (size(value.results) = 1 AND NOT (value)-[:CONTAINS]->(:Result))
WITH value, types, coalesce(value.dtype, value.type, value.types[0]) AS type
WHERE type IS NULL OR none(entry IN types WHERE entry IN [type, split(type, '<')[0]]
  OR (entry ENDS WITH '*' AND type STARTS WITH left(entry, size(entry) - 1)))
RETURN value, coalesce(type + ' is not an allowed type', "the text doesn't give this value's type") AS message,
  type IS NULL AS unknown
