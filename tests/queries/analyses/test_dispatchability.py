"""Tests of `analyze dispatchability`."""

import random

import networkx as nx
import pytest

from tests.support.mlir_analyses import assert_matches_entry, load_corpus_cases

DOT = '"stablehlo.dot"() : () -> ()'


def make_module(bodies):
    """Return a func.func for each item of `bodies`. Each item of a body is a callee's name or the text of an op."""
    lines = []
    for name, body in bodies.items():
        lines += [
            f"func.func @{name}() {{",
            *(f"  call @{op}() : () -> ()" if op.isalnum() else f"  {op}" for op in body),
        ]
        lines += ["  return", "}"]
    return "\n".join(lines)


def test_op_determines_reason(load_text):
    expected_reasons = {
        "%a = arith.addf %x, %x : f32": "clean",
        "%a = addf %x, %x : f32": "clean",
        '"stablehlo.dot_general"() : () -> ()': "clean",
        "%a = util.global.address @g : !util.ptr<f32>": "clean",
        "%a = memref.cast %m : memref<4xf32> to memref<?xf32>": "clean",
        '"xla_hlo.convolution"() : () -> ()': "not-fusable",
        '"mhlo.reduce_window"() : () -> ()': "not-fusable",
        "%a = util.global.load @g : f32": "effects",
        "%a = memref.alloca() : memref<f32>": "effects",
        "%a = memref.get_global @g : memref<f32>": "effects",
        '"stablehlo.rng"() : () -> ()': "effects",
        '"flow.undescribed"() : () -> ()': "effects",
        "%a = tensor.generate { tensor.yield %x : f32 } : tensor<f32>": "region",
        '"stablehlo.map"() ({}) : () -> ()': "region",
        "%a = tosa.abs %x : (f32) -> f32": "unknown-dialect",
        "%a = util.null : !util.buffer": "unknown-dialect",
        '"func.call_indirect"(%x) : (f32) -> ()': "indirect-call",
    }
    program = load_text(
        "\n".join(
            f"func.func @f{n}(%x: f32, %m: memref<4xf32>) {{\n  {op}\n  return\n}}"
            for n, op in enumerate(expected_reasons)
        )
    )
    [result] = program.analyze("dispatchability")
    assert {
        op: function.cause.reason for op, function in zip(expected_reasons, result.functions, strict=True)
    } == expected_reasons
    assert list(result.dispatchable.values()) == [reason == "clean" for reason in expected_reasons.values()]


def test_cause_reports_op_line_and_call_chain(load_text):
    [result] = load_text(make_module({"a": ["pure", "b"], "b": ["c"], "c": [DOT], "pure": []})).analyze(
        "dispatchability"
    )
    a, b = result.functions[:2]
    assert (a.dispatchable, a.call_line, a.cause.chain, a.strict) == (True, 2, ["a", "pure"], False)
    assert (a.strict_cause.chain, a.strict_cause.op, a.strict_cause.line) == (["a", "b", "c"], "stablehlo.dot", 11)
    assert (b.dispatchable, b.cause.function, b.cause.depth) == (False, "c", 1)
    assert result.true_only_by_first_call_rule == ["a"]


def test_only_top_level_supported_functions_are_analyzed(load_text):
    [result] = load_text("""
        util.func private @declared()
        util.func @caller() {
          util.call @declared() : () -> ()
          util.return
        }
        module @inner { func.func private @nested() }
        llvm.func @other()
    """).analyze("dispatchability")
    assert result.dispatchable == {"declared": False, "caller": False}


def test_missing_callee_leaves_callers_undecided(cli, write_file):
    path = write_file(
        make_module({"a": ["b"], "b": ["missing"], "late": ["pure", "missing"], "bad": ["missing", DOT], "pure": []})
    )
    command = cli("analyze", "dispatchability", path, "-f", "json")
    [result] = command.json
    assert (command.status, result["error"], result["unresolved"]) == (1, "missing-callee", ["a", "b", "bad"])
    assert [function["strict"] for function in result["functions"]] == [None, None, None, False, True]
    assert "@missing" in command.err


def test_reports_module_without_supported_functions(cli, write_file):
    command = cli("analyze", "dispatchability", write_file("tt.func @k() {\n tt.return\n}"))
    assert "Nothing was examined" in command.err
    assert "1 tt.func" in command.err


def test_unchanged_caller_uses_callee_version_of_selected_dump(load_text):
    dumps = {"A": make_module({"a": ["b"], "b": [DOT]}), "B": make_module({"a": ["b"], "b": []})}
    log = "".join(
        f"// -----// IR Dump After {name} //----- //\nmodule {{\n{text}\n}}\n" for name, text in dumps.items()
    )
    program = load_text(log, "passes.log")
    results = [program.analyze("dispatchability", at=at)[0].dispatchable for at in ("A", None)]
    assert results == [{"a": False, "b": False}, {"a": True, "b": True}]


def test_long_call_chain_is_truncated(cli, write_file):
    path = write_file(make_module({f"f{n}": [f"f{n + 1}"] for n in range(1500)} | {"f1500": [DOT]}))
    cause = cli("analyze", "dispatchability", path, "-f", "json").json[0]["functions"][0]["cause"]
    assert (cause["depth"], cause["function"], cause["chain"]) == (1500, "f1500", [f"f{n}" for n in range(8)])
    assert "f7 -> (1,492 more) -> f1500: stablehlo.dot" in cli("analyze", "dispatchability", path).out


def simulate_upstream(bodies):
    """Return the results of upstream's fixed-point iteration, without the undecided functions."""
    decided, previous_count = {}, None
    while len(decided) != previous_count:
        previous_count = len(decided)
        for name, body in bodies.items():
            first_op = next((op for op in body if op != name), None)
            if first_op in (None, DOT) or first_op in decided:
                decided[name] = first_op is None or decided.get(first_op, False)
    return decided


def test_results_match_reference_on_random_call_graphs(load_text):
    rng, chunks = random.Random(5), []
    for _ in range(30):
        names = [f"f{n}" for n in range(rng.randint(2, 25))]
        chunks.append({name: rng.choices([*names, DOT], k=rng.choice([0, 1, 1, 1, 2, 3])) for name in names})
    results = load_text("\n// -----\n".join(map(make_module, chunks))).analyze("dispatchability")
    assert any(result.cycles for result in results)
    for bodies, result in zip(chunks, results, strict=True):
        assert result.dispatchable == simulate_upstream(bodies)
        bodies_without_self_calls = {name: [op for op in body if op != name] for name, body in bodies.items()}
        cycles = nx.simple_cycles(nx.DiGraph({name: body[:1] for name, body in bodies_without_self_calls.items()}))
        assert sorted(map(sorted, result.cycles)) == sorted(map(sorted, cycles))
        for cycle in result.cycles:
            assert [bodies_without_self_calls[name][0] for name in cycle] == [*cycle[1:], cycle[0]]
        distances = nx.shortest_path_length(nx.DiGraph(bodies_without_self_calls | {DOT: []}), target=DOT)
        for function in result.functions:
            assert function.strict == (function.name not in distances)
            assert function.strict or function.strict_cause.depth == distances[function.name] - 1


@pytest.mark.parametrize(("path", "entries"), load_corpus_cases("dispatchability"))
def test_corpus_results_match_expected(cli, path, entries):
    command = cli("analyze", "dispatchability", path, "-f", "json")
    for entry in entries:
        assert_matches_entry(
            command.json[entry["chunk"]], {"true_only_by_first_call_rule": [], "unresolved": [], **entry}
        )
    assert command.status == any(entry["error"] for entry in entries)
