"""Dependences of a TIR write on values outside its own expressions: guarded jumps and the layout of views."""

import pytest

from tests.support.tir_scripts import make_prim_func, nest_statements

WRITE = "A[0] = A[1] + 1.0  # target\n"
LOOP = "for i in range(4):"
BREAK, CONTINUE, RETURN = (nest_statements("if P[0] > 0:", f"{jump}\n") for jump in ("break", "continue", "T.ret(0)"))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        pytest.param(nest_statements(LOOP, BREAK, WRITE), "yes", id="after-break"),
        pytest.param(nest_statements(LOOP, WRITE, BREAK), "yes", id="before-break-loop-carried"),
        pytest.param(nest_statements(LOOP, BREAK) + WRITE, "no", id="after-loop-with-break"),
        pytest.param(nest_statements(LOOP, CONTINUE, WRITE), "yes", id="after-continue"),
        pytest.param(nest_statements(LOOP, WRITE, CONTINUE), "no", id="before-continue"),
        pytest.param(RETURN + WRITE, "yes", id="after-return"),
        pytest.param(WRITE + RETURN, "no", id="before-return"),
        pytest.param(nest_statements(LOOP, RETURN) + WRITE, "yes", id="after-loop-with-return"),
        pytest.param(
            "V = T.decl_buffer((4,), data=A.data, elem_offset=P[0])\nV[0] = 1.0  # target", "yes", id="view-offset"
        ),
        pytest.param(
            "s: T.let[T.int32] = P[0]\nV = T.Buffer((4,), data=A.data, strides=(s,))\nH[0] = V[1]  # target",
            "yes",
            id="undeclared-view-stride",
        ),
    ],
)
def test_path_reports_dependence_of_write_on_parameter(load_text, body, expected):
    text = make_prim_func(body)
    target_line = text[: text.index("# target")].count("\n") + 1
    program = load_text(text, "kernel.py")
    assert program.path("@main:%P", target_line).answer == expected
    assert not program.loops().dependence_cycles
