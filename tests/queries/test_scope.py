"""`Scope`, and decoding the units in it."""

import re

import pytest

from explorer.core.errors import QuestionError
from explorer.queries.node_selectors.resolver import fetch_units


@pytest.fixture
def scope(load_text):
    with load_text(
        '"test.global"() {sym_name = 3 : i32} : () -> ()\nfunc.func private @f()'
    ).context.open_scope() as scope:
        yield scope


@pytest.mark.parametrize("ir", ["mlir", {"tir", "mlir"}], ids=["name", "collection"])
def test_require_ir_accepts_supported_ir(scope, ir):
    scope.require_ir(ir, "flops")


@pytest.mark.parametrize(
    ("ir", "expected_names"),
    [
        pytest.param("tir", "TVM TIR", id="name"),
        pytest.param({"tile", "tir"}, "TVM TIR or a PyPTO tile graph", id="collection"),
    ],
)
def test_require_ir_rejects_other_ir(scope, ir, expected_names):
    expected_message = f"flops requires {expected_names}, but {scope.program.name} is MLIR."
    with pytest.raises(QuestionError, match=re.escape(expected_message)):
        scope.require_ir(ir, "flops")


def test_fetch_units_accepts_non_string_symbol(scope):
    assert [unit.symbol for unit in fetch_units(scope)] == [3, "f"]
