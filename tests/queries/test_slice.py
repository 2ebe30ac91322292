"""Backward and forward slices."""

import pytest

from tests.support.corpus import build_case_commands, load_corpus_cases
from tests.support.dependence_programs import CALLS_PROGRAM, LOOP_PROGRAM, get_op_lines

MEMORY_PROGRAM = """
    func.func @f(%x: f32, %c: i1, %other: memref<4xf32>) -> f32 {
      %a = memref.alloc() : memref<4xf32>
      %b = memref.alloc() : memref<4xf32>
      %view = memref.cast %a : memref<4xf32> to memref<?xf32>
      %y = math.exp %x : f32
      %guard = arith.andi %c, %c : i1
      scf.if %guard {
        memref.store %y, %view[] : memref<?xf32>
      }
      memref.copy %a, %b : memref<4xf32> to memref<4xf32>
      memref.store %x, %other[] : memref<4xf32>
      %z = memref.load %b[] : memref<4xf32>
      return %z : f32
    }"""


@pytest.mark.parametrize(
    ("source", "selector", "options", "expected_lines"),
    [
        pytest.param(LOOP_PROGRAM, 9, {}, [2, 3, 5, 9], id="one loop result, with the bounds"),
        pytest.param(LOOP_PROGRAM, 9, {"control": False}, [5, 9], id="without control"),
        pytest.param(LOOP_PROGRAM, "@f:%b", {"forward": True}, [4, 6, 7, 10], id="forward from an argument"),
        pytest.param(LOOP_PROGRAM, 7, {"forward": True}, [5, 6, 7, 9, 10], id="forward from a yield"),
        pytest.param(LOOP_PROGRAM, "kernels.py:54", {"stop_at": ["scf.*"]}, [9], id="a source line, stopping at loops"),
        pytest.param(LOOP_PROGRAM, "%r#1", {"depth": 1, "control": False}, [6], id="depth"),
        pytest.param(MEMORY_PROGRAM, 12, {}, [2, 3, 4, 5, 6, 8, 10, 12], id="through a copy, a view and a guard"),
        pytest.param(MEMORY_PROGRAM, 12, {"memory": False}, [3, 12], id="without memory"),
        pytest.param(MEMORY_PROGRAM, 12, {"stop_at": ["memref.copy"]}, [3, 10, 12], id="stopping at an op"),
        pytest.param(
            MEMORY_PROGRAM,
            5,
            {"forward": True},
            [5, 8, 10, 12, 13],
            id="forward from a write, without addresses",
        ),
        pytest.param(
            MEMORY_PROGRAM,
            2,
            {"forward": True},
            [2, 4, 8, 10, 12, 13],
            id="forward from an allocation, with its views",
        ),
        pytest.param(CALLS_PROGRAM, 6, {}, [2, 4, 6, 11], id="into a call, and back to that call only"),
        pytest.param(CALLS_PROGRAM, 6, {"calls": False}, [2, 4, 6], id="without entering callees"),
        pytest.param(CALLS_PROGRAM, 2, {"forward": True}, [2, 4, 6, 8, 11, 12, 13], id="forward into a call"),
    ],
)
def test_slice_contains_expected_lines(load_text, source, selector, options, expected_lines):
    assert get_op_lines(load_text(source).slice(selector, **options)) == expected_lines


def test_slice_dot_escapes_names_and_labels_control_edges(cli, load_text):
    name = load_text(LOOP_PROGRAM.replace("@f", '@"a\\"&<b"')).name
    dot = cli("slice", f"{name}:9", "--format", "dot").out
    assert 'label="a\\"&amp;<b"' in dot
    assert dot.count("label=control") == 3


@pytest.mark.parametrize("case", load_corpus_cases("slice", "mlir/"))
def test_slice_matches_corpus(cli, corpus, case):
    [command] = build_case_commands(case, corpus)
    lines = {row["line"] for row in cli(*command).json}
    assert (set(case["answer"]["must"]) - lines, set(case["answer"]["must_not"]) & lines) == (set(), set())


def test_slice_among_many_calls_enters_only_those_that_it_reaches(load_text):
    calls = "".join(f"%r{index} = call @g(%a) : (f32) -> f32\n" for index in range(120))
    program = load_text(
        "func.func @g(%x: f32) -> f32 {\n%y = math.sin %x : f32\nreturn %y : f32\n}\n"
        f"func.func @f(%a: f32) {{\n%b = math.exp %a : f32\n%c = math.log %b : f32\n{calls}}}"
    )
    assert [get_op_lines(program.slice(value)) for value in ("%c", "%r0")] == [[6, 7], [2, 8]]
