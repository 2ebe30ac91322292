// id: tile/incomplete
// title: A function has inputs and no output
// severity: error
// at: before:MergeViewAssemble, before:DuplicateOp, DuplicateOp
MATCH (function:Function)
WHERE function.incasts <> [] AND function.outcasts = []
RETURN function, 'has incasts and no outcast' AS message
