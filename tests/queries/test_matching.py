"""The pairs of ops that `match_ops` returns."""

from explorer.queries.matching.op_tree import fetch_op_trees
from explorer.queries.matching.ops import match_ops
from explorer.queries.programs.scope import resolve_scope


def fetch_function_tree(graph, program):
    scope = resolve_scope(graph.context.database, program.info)
    [tree] = fetch_op_trees(scope, scope.unit_ids).values()
    return tree


def test_match_ops_pairs_unchanged_and_edited_ops(graph, load_text):
    old_program = load_text("""
        func.func @f(%a: f32, %b: f32) -> f32 {
          %0 = math.exp %a : f32
          %1 = math.log %b : f32
          %2 = arith.addf %0, %1 : f32
          return %2 : f32
        }""")
    new_program = load_text("""
        func.func @f(%x: f32, %y: f32) -> f32 {
          %added = math.sin %y : f32
          %exp = math.exp %x : f32
          %sum = arith.addf %exp, %added : f32
          return %sum : f32
        }""")
    matching = match_ops(fetch_function_tree(graph, old_program), fetch_function_tree(graph, new_program))
    line_pairs = [(old.properties["line"], new.properties["line"]) for old, new in matching.op_pairs]
    assert line_pairs == [(1, 1), (2, 3), (4, 4), (5, 5)]
    assert not matching.moved_ops
