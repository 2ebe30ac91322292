"""Tests of `analyze entry` and `analyze anchor`."""

import pytest

from tests.support.tir_scripts import (
    EXAMPLES,
    FIXTURES,
    make_ir_module,
    make_prim_func,
    make_reduction,
    nest_statements,
)

STORE = "A[0] = 1.0\n"
SMALL, BIG = make_reduction("small", 4), make_reduction("big", 32)
RELAX_MAIN = "@R.function\ndef main(x: R.Tensor((1,), 'float32')):\n    return x\n"


def make_entry_function(name, value=True, key="tirx.is_entry_func"):
    return make_prim_func(f'T.func_attr({{"{key}": {value}}})\n{STORE}', name)


@pytest.mark.parametrize(
    ("functions", "expected_entry", "expected_rule"),
    [
        pytest.param([make_prim_func(STORE), make_entry_function("f")], "f", "attribute", id="attribute-precedes-main"),
        pytest.param(
            [make_prim_func(STORE), make_entry_function("f", "T.bool(False)")], "main", "main", id="false-attribute"
        ),
        pytest.param(
            [make_prim_func(STORE), make_entry_function("f", key="tir.is_entry_func")],
            "main",
            "main",
            id="legacy-attribute-key",
        ),
        pytest.param([RELAX_MAIN, make_prim_func(STORE, "f")], "f", "only", id="relax-main-is-ignored"),
        pytest.param([make_prim_func(STORE, "f"), make_prim_func(STORE, "g")], None, "none", id="no-rule-matches"),
    ],
)
def test_entry_function_follows_rule_precedence(load_text, functions, expected_entry, expected_rule):
    [result] = load_text(make_ir_module(*functions), "m.py").analyze("entry")
    assert (result.entry, result.entry_rule, result.entry_any_of) == (expected_entry, expected_rule, None)


def test_ambiguous_entry_attribute_is_reported(cli, write_file):
    path = write_file(make_ir_module(make_entry_function("z"), make_entry_function("a")), "m.py")
    [result] = cli("analyze", "entry", path, "--format", "json").json
    assert (result["entry"], result["entry_any_of"]) == ("z", ["a", "z"])
    assert "Ambiguous" in cli("analyze", "entry", path).out


@pytest.mark.parametrize(
    ("body", "legacy_syntax", "expected_anchor", "expected_error"),
    [
        pytest.param(STORE, False, None, None, id="no-init"),
        pytest.param(SMALL + BIG, False, "big", None, id="highest-score"),
        pytest.param(SMALL + make_reduction("same", 4), False, "small", None, id="tie-selects-first"),
        pytest.param(
            nest_statements("for i in range(2):", SMALL, BIG) + STORE, False, "small", None, id="shared-enclosing-loop"
        ),
        pytest.param(
            nest_statements("for i in range(2):", SMALL, BIG), False, "big", None, id="shared-loop-is-function-body"
        ),
        pytest.param(
            nest_statements('with T.block("o"):', SMALL) + BIG, False, None, "block small", id="nested-in-block"
        ),
        pytest.param(nest_statements("if n > 0:", SMALL) + BIG, False, None, "block small", id="nested-in-if"),
        pytest.param(
            nest_statements("if n > 0:", SMALL) + STORE, False, "small", None, id="single-candidate-needs-no-loop"
        ),
        pytest.param(
            SMALL + "y = A[0]\n" + BIG, True, None, "block big", id="legacy-let-encloses-following-statements"
        ),
        pytest.param("y = A[0]\n" + SMALL + BIG, True, "big", None, id="leading-legacy-let"),
        pytest.param(SMALL + "y = A[0]\n" + BIG, False, "big", None, id="current-let-is-sibling"),
        pytest.param(
            nest_statements("if n > 0:", SMALL) + nest_statements("else:", BIG),
            False,
            None,
            "pointer",
            id="no-sequence",
        ),
        pytest.param(BIG + make_reduction("dynamic", "n"), False, "big", None, id="int64-extent-is-1"),
        pytest.param(BIG + make_reduction("dynamic", "m"), False, "dynamic", None, id="int32-extent-is-int32-max"),
        pytest.param(BIG + "my_macro(A)\n", False, None, "unresolved", id="unresolved-macro"),
    ],
)
def test_anchor_selection_matches_tvm(load_text, body, legacy_syntax, expected_anchor, expected_error):
    [result] = load_text(make_prim_func(body, legacy_syntax=legacy_syntax), "f.py").analyze("anchor")
    assert (result.anchor, result.anchor_per_func) == (expected_anchor, {"main": expected_anchor})
    assert expected_error in result.error if expected_error else result.error is None


def test_true_anchor_differs_above_size_threshold(graph, cli):
    program = graph.load(EXAMPLES / "two_matmuls.py")
    [result] = program.analyze("anchor")
    scores = [
        (candidate.block, candidate.loop, candidate.score, candidate.true_score) for candidate in result.candidates
    ]
    assert scores == [("dynamic", "i", 512, "512*n"), ("static", "i", 65536, 65536)]
    assert (result.anchor, result.true_anchor) == ("static", "dynamic")
    assert "picks dynamic on line 14 from n = 128 up" in cli("analyze", "anchor", program.name).out
    assert program.analyze("anchor", sizes={"n": 127})[0].true_anchor == "static"


def test_module_without_entry_has_only_per_function_anchors(cli):
    [result] = cli("analyze", "anchor", EXAMPLES / "mlp.py", "--format", "json").json
    assert (result["module"], result["entry"], result["anchor"], result["error"]) == (0, None, None, None)
    assert result["anchor_per_func"]["softmax"] == "T_softmax_maxelem"
    rows = cli("analyze", "anchor", EXAMPLES / "mlp.py", "--format", "csv").out.splitlines()
    assert len(rows) == 1 + 6  # Four candidates, and two functions without any.


def test_json_input_has_candidates_without_lines(graph):
    [result] = graph.load(FIXTURES / "dyn_matmul_relu.v17.json").analyze("anchor")
    assert [(candidate.block, candidate.line, candidate.score) for candidate in result.candidates] == [
        ("C", None, 2 * 64 * 128)
    ]
