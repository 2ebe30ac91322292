// id: mlir/allowed-dialects
// title: An op is outside the allowed dialects
// severity: error
// Says that a lowering is complete. An entry is a dialect, or one op's name: --param dialects=llvm,func.func
WITH null AS dialects // parameter: the dialects and ops that may remain
MATCH (op:Op|Function)
WITH op, dialects, coalesce(op.op, op.name) AS name
WHERE NOT name IN dialects AND NOT split(name, '.')[0] IN dialects AND name <> 'builtin.module'
RETURN op, name + ' is not in an allowed dialect' AS message
