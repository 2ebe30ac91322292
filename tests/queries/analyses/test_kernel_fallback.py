"""Tests of `analyze kernel-fallback`."""

import pytest

from tests.support.mlir_analyses import assert_matches_entry, load_corpus_cases

RETURN_CODE_ATTRIBUTE = "triton_ascend.dynamic_cv_pipeline.rc"


@pytest.mark.parametrize(
    ("source", "expected_name"),
    [
        pytest.param("func.func private @slow()", "slow", id="declaration"),
        pytest.param("module { module { func.func private @slow() } }", "slow", id="nested-module"),
        pytest.param(
            "func.func @f() {\n module { func.func private @slow() }\n return\n}", "slow", id="module-in-function"
        ),
        pytest.param('func.func private @"slow"()', "slow", id="quoted-symbol"),
        pytest.param("func.func private @slower()\nfunc.func private @slow()", "slower", id="first-in-source-order"),
        pytest.param(
            "module { module { func.func private @slow() } func.func private @slower() }",
            "slow",
            id="first-on-same-line",
        ),
        pytest.param("func.func private @slow_2()", None, id="prefix-does-not-match"),
        pytest.param("func.func private @Slow()", None, id="case-sensitive"),
        pytest.param("llvm.func @slow()", None, id="other-function-op"),
    ],
)
def test_kernel_fallback_matches_blocklisted_name(load_text, source, expected_name):
    [result] = load_text(source).analyze("kernel-fallback", names=["slow", "slower"])
    assert (result.rc_before, result.matched, result.rc_after) == (None, expected_name, expected_name and 2)
    assert result.falls_back == bool(expected_name)


@pytest.mark.parametrize("return_code", [0, 1, 3])
def test_existing_return_code_is_preserved(load_text, return_code):
    program = load_text(
        f"module attributes {{{RETURN_CODE_ATTRIBUTE} = {return_code} : i32}} {{\n func.func private @slow()\n}}"
    )
    [result] = program.analyze("kernel-fallback", names=["slow"])
    assert (result.falls_back, result.rc_before, result.matched, result.rc_after) == (
        True,
        return_code,
        None,
        return_code,
    )


def test_triton_kernel_is_predicted_without_fallback(load_text):
    [result] = load_text("tt.func @flash_varlen_fwd_kernel() {\n tt.return\n}").analyze("kernel-fallback")
    assert (result.falls_back, result.matched, result.will_match) == (False, None, "flash_varlen_fwd_kernel")


def test_names_option_replaces_default_blocklist(cli, write_file):
    path = write_file("func.func private @_sparse_decode_kernel()\n// -----\nfunc.func private @b()")
    command = cli("analyze", "kernel-fallback", path, "--names", "a, b", "--names", "c", "-f", "json")
    assert (command.status, [result["matched"] for result in command.json]) == (0, [None, "b"])


@pytest.mark.parametrize(("path", "entries"), load_corpus_cases("analyze_name"))
def test_corpus_results_match_expected(cli, path, entries):
    for entry in entries:
        name_options = ["--names", ",".join(entry["names"])] if "names" in entry else []
        assert_matches_entry(
            cli("analyze", "kernel-fallback", path, *name_options, "-f", "json").json[entry["chunk"]], entry
        )
