"""Compares results on the corpus's TIR files with those of TVM, and with the corpus's expected query results."""

import json
import os
from pathlib import Path

import pytest

from tests.support.corpus import build_case_commands, load_corpus_cases

CORPUS = Path(os.environ.get("EXPLORER_CORPUS", "."), "tir")
EXPECTED = json.loads((CORPUS / "expected.json").read_text()) if (CORPUS / "expected.json").exists() else {}
FILES = [name for name in EXPECTED if "/" not in name and not name.startswith("hand_macro")]


def run_analyses(program, at=None):
    [entry], [anchor], [flops] = (program.analyze(name, at=at) for name in ("entry", "anchor", "flops"))

    def normalize_result(result_value, error):
        return "error" if result_value is None and error else result_value

    return {
        "entry": entry.entry,
        "entry_rule": entry.entry_rule,
        "entry_any_of": entry.entry_any_of,
        "anchor": normalize_result(anchor.anchor, anchor.error),
        "anchor_per_func": {
            result.function: normalize_result(result.anchor, result.error) for result in anchor.functions
        },
        "module_flops": normalize_result(flops.module_flops, flops.error),
        "flops": {kernel.function: normalize_result(kernel.flops, kernel.error) for kernel in flops.kernels},
    }


def assert_matches_tvm(actual, tvm_results):
    def normalize_errors(value):
        if isinstance(value, dict):
            return {key: normalize_errors(item) for key, item in value.items()}
        return "error" if str(value).startswith("error:") else value

    expected = {key: normalize_errors(tvm_results.get(key)) for key in actual}
    if actual["entry"] in tvm_results.get("entry_any_of", ()):
        expected |= {"entry": actual["entry"], "anchor": expected["anchor_per_func"][actual["entry"]]}
    assert actual == expected


@pytest.mark.parametrize("name", FILES)
def test_file_results_match_tvm(graph, corpus, name):
    program, expected = graph.load(corpus / "tir" / name), EXPECTED[name]
    if name.startswith("lowered_gpu.v17"):  # TVM 0.17 fails on launch_thread, unlike later versions.
        expected = EXPECTED["lowered_gpu.v27.py"]
    for index, module in enumerate(expected.get("modules", [expected])):
        assert_matches_tvm(run_analyses(program, index), module)
    graph.remove(program.name)


def test_dump_directory_results_match_tvm(graph, corpus):
    program = graph.load(corpus / "tir/passes.v27")
    modules = program.modules()
    assert len(modules) == 95
    assert [module.file for module in modules if module.side] == ["030_NormalizeGlobalVar.py", "091_tirx.Filter.py"]
    for module in modules:
        assert_matches_tvm(run_analyses(program, module.index), EXPECTED[f"passes.v27/{module.file}"])


def test_exact_count_is_invariant_across_passes(graph, corpus):
    program = graph.load(corpus / "tir/passes.v27")
    # A 2 x 16 x 8 matmul, then a bias and a relu on its 16 results. Softmax: max, subtract, exp, add and divide.
    for at in (13, 36, 39, 53, 58, 71, 85, 94):
        [flops] = program.analyze("flops", at=at)
        assert flops.true_flops == {"fused_matmul_add_relu": 512 + 32, "softmax": 5 * 16, "transpose": 0}, at
        assert flops.bound == "exact", at


@pytest.mark.parametrize(
    ("name", "expected_flops"),
    [
        ("sched_gpu_shared.v22.py", 2 * 128**3),
        ("lowered_gpu.v17.json", 2 * 128**3),
        ("lowered_gpu.v27.py", 2 * 128**3),
        ("sched_tiled_cpu.v27.json", 2 * 100 * 128 * 64),
        ("dlight_tensor_core.v27.py", 2 * 256**3),
        ("dlight_tensor_core.v27.json", 2 * 256**3),
        ("dlight_softmax.v27.py", 7 * 8 * 1000),
        ("dyn_matmul_relu.v17.json", f"{2 * 128 * 64 + 64}*n"),
    ],
)
def test_exact_count_of_scheduled_kernel_matches_expected(graph, corpus, name, expected_flops):
    [flops] = graph.load(corpus / "tir" / name).analyze("flops")
    assert (flops.true_flops, flops.bound) == ({"main": expected_flops}, "exact")


@pytest.mark.parametrize("case", load_corpus_cases("slice", "tir/"))
def test_slice_matches_expected_stores(cli, corpus, case):
    lines = {row["line"] for row in cli(*build_case_commands(case, corpus)[0]).json if row["name"] == "tir.store"}
    assert lines >= set(case["answer"]["must"])
    assert not lines & set(case["answer"]["must_not"])


@pytest.mark.parametrize("case", load_corpus_cases("loops", "tir/"))
def test_loops_match_expected_rows(cli, corpus, case):
    expected = case["answer"]["loops"]
    assert [
        {key: row[key] for key in expected[0]} for row in cli(*build_case_commands(case, corpus)[0]).json
    ] == expected


@pytest.mark.parametrize("case", load_corpus_cases("history", "tir/"))
def test_history_matches_expected_counts(cli, corpus, case):
    rows, expected = cli(*build_case_commands(case, corpus)[0]).json, case["answer"]
    assert rows[0]["pass"] == expected.get("first_pass")
    assert (rows[-1]["pass"], rows[-1]["count"]) == (expected["last_removed_by"], 0)
    counts = {row["module"]: row["count"] for row in rows}
    assert counts.items() >= {int(file[:3]): count for file, count in expected.get("count_after", {}).items()}.items()
    assert not counts.keys() & {int(file[:3]) for file in expected.get("empty_dumps", ())}
