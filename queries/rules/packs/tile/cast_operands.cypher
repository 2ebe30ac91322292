// id: tile/cast-operands
// title: A CAST lacks its one input or its one output
// severity: error
// at: before:AutoCast
// examines: CAST
MATCH (cast:Op {name: 'CAST'})
WHERE size(cast.inputs) <> 1 OR size(cast.outputs) <> 1
RETURN cast, 'has ' + size(cast.inputs) + ' inputs and ' + size(cast.outputs) + ' outputs, and needs one of each' AS message
