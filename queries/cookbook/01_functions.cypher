// id: cookbook/functions
// title: Functions and their sizes
MATCH (function:Function)
RETURN function, reduce(ops = 0, count IN function.op_counts | ops + count) AS ops
ORDER BY ops DESC LIMIT 50
