"""MLIR programs that the slice, path and node selector tests share."""

LOOP_PROGRAM = """
    func.func @f(%n: index, %a: f32, %b: f32) -> (f32, f32) {
      %c0 = arith.constant 0 : index
      %bound = arith.addi %n, %n : index
      %r:2 = scf.for %i = %c0 to %bound step %n iter_args(%x = %a, %y = %b) -> (f32, f32) {
        %x2 = math.exp %x : f32
        %y2 = math.log %y : f32
        scf.yield %x2, %y2 : f32, f32
      }
      %out = math.sin %r#0 : f32 loc("dir/kernels.py":54:9)
      return %out, %r#1 : f32, f32
    }"""
CALLS_PROGRAM = """
    func.func @f(%a: f32) -> (f32, f32) {
      %one = math.exp %a : f32
      %two = math.log %a : f32
      %p:2 = call @g(%one) : (f32) -> (f32, f32)
      %q:2 = call @g(%two) : (f32) -> (f32, f32)
      %r = math.absf %p#0 : f32
      %s = math.absf %q#0 : f32
      return %r, %s : f32, f32
    }
    func.func @g(%x: f32) -> (f32, f32) {
      %first = math.sin %x : f32
      %second = math.cos %x : f32
      return %first, %second : f32, f32
    }"""


def get_op_lines(result):
    """Return the distinct lines of the ops in a slice or a path, sorted."""
    return sorted({step.line for step in result.steps if step.kind == "op"})
