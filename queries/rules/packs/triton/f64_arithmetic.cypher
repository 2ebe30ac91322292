// id: triton/f64-arithmetic
// title: A kernel with no f64 argument computes in f64
// severity: warning
// examines: tt.func
// Most GPUs run f64 many times more slowly than f32. With no f64 going in or out, it usually comes from a constant or a
// cast that promoted more than was meant.
MATCH (kernel:Function {op: 'tt.func'})
WHERE NOT EXISTS { (kernel)-[:CONTAINS]->(:Block {index: 0})-[:CONTAINS]->(argument:Argument) WHERE argument.type =~ '.*(?<![A-Za-wyz_])f64\\b.*' }
MATCH (kernel)-[:CONTAINS*]->(op:Op {dtype: 'f64'})
WHERE op.dialect = 'math' OR op.name IN ['tt.dot', 'tt.precise_divf', 'tt.precise_sqrt', 'tt.extern_elementwise']
  OR op.name =~ 'arith[.](add|sub|mul|div|rem|neg|max.*|min.*)f'
RETURN op, op.name + ' computes in f64, and no argument of @' + kernel.name + ' is f64' AS message
