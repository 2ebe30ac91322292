from collections.abc import Sequence
from pathlib import Path

import pytest

import explorer
from tests.compatibility import api
from tests.compatibility.snapshots import assert_compatible, read_snapshot

EXPECTED_RESULTS = read_snapshot("results")
EXPORTED_NAMES = {"AnalysisFailed", "Answer", "Audit", "Budget", "DatabaseError", "Edge", "Finding", "Graph"}
EXPORTED_NAMES |= {"InputError", "Node", "Outcome", "Path", "Program", "QuestionError", "Rule", "RuleError"}
EXPORTED_NAMES |= {"connect", "rules"}
EXCEPTION_BASES = {
    "AnalysisFailed": {"RuntimeError"},
    "DatabaseError": {"RuntimeError"},
    "InputError": {"ValueError"},
    "QuestionError": {"ValueError"},
    "RuleError": {"QuestionError", "ValueError"},
}


def test_package_exports_released_names():
    assert set(explorer.__all__) >= EXPORTED_NAMES
    assert {name for name in EXPORTED_NAMES if callable(getattr(explorer, name))} == EXPORTED_NAMES


def test_functions_keep_signatures():
    assert_compatible(read_snapshot("signatures"), api.capture_signatures())


@pytest.mark.parametrize("name", EXCEPTION_BASES)
def test_exception_keeps_base_classes(name):
    candidates = [ValueError, RuntimeError, *(getattr(explorer, other) for other in EXCEPTION_BASES if other != name)]
    actual = {base.__name__ for base in candidates if issubclass(getattr(explorer, name), base)}
    assert actual == EXCEPTION_BASES[name]


@pytest.mark.parametrize("name", EXPECTED_RESULTS)
def test_method_keeps_result_fields(private_graph, name):
    assert_compatible(EXPECTED_RESULTS[name], api.capture_call(private_graph, name))


def test_failures_keep_exception_types(private_graph, tmp_path):
    with pytest.raises(explorer.InputError) as input_error:
        private_graph.load("missing.mlir")
    assert (input_error.value.file, input_error.value.line) == ("missing.mlir", None)
    program = private_graph.load("inputs/call_graph.mlir")
    with pytest.raises(explorer.QuestionError):
        program.show(9999)
    (tmp_path / "invalid.cypher").write_text("MATCH (o:Op) RETURN o.name")
    with pytest.raises(explorer.RuleError):
        program.audit(tmp_path / "invalid.cypher")
    with pytest.raises(explorer.AnalysisFailed) as failure:
        program.apply("dispatchability", tmp_path / "output.mlir")
    assert [result.error for result in failure.value.results] == ["cycle"]


def test_graph_loads_lists_and_removes_programs(private_graph):
    program = private_graph.load("examples/matmul.scf.mlir", name="snapshot")
    assert isinstance(program, explorer.Program)
    assert private_graph.program("snapshot").name == "snapshot"
    located_program, location = private_graph.place("snapshot:@layer")
    assert (located_program.name, location) == ("snapshot", "@layer")
    [other] = private_graph.load_all(Path("examples/matmul.cf.mlir"))
    assert "scf.for" in [count.name for count in program.diff(other).counts]
    assert "snapshot" in [each.name for each in private_graph.programs()]
    assert private_graph.remove("snapshot").name == "snapshot"
    assert "snapshot" not in [each.name for each in private_graph.programs()]


def test_answer_and_audit_are_sequences(private_graph):
    program = private_graph.load("examples/audit/rows.mlir")
    answer, audit = program.query("MATCH (o:Op {line: 15}) RETURN o"), program.audit("mlir/use-after-free")
    assert isinstance(answer, Sequence)
    assert isinstance(audit, Sequence)
    [row], [finding] = answer, audit
    assert (row["o"]["name"], row["o"].get("missing"), row["o"].place) == ("memref.load", None, finding.place)
    assert '"mlir/use-after-free"' in audit.report("json")


def test_py2neo_adapter_returns_nodes(private_graph):
    audit = private_graph.load("examples/audit/rows.mlir").audit("mlir/use-after-free")
    assert [node["name"] for node in private_graph.subgraph(audit).nodes] == ["memref.load"]
    assert private_graph.py2neo().nodes.match("Function", name="sum_rows").first()["line"] == 1


def test_rules_function_returns_rule_objects():
    [rule] = explorer.rules("triton/shared-memory")
    assert isinstance(rule, explorer.Rule)
    assert (rule.id, rule.pack, rule.severity) == ("triton/shared-memory", "triton", "error")
    assert ("shared_bytes", 0) in [(parameter.name, parameter.default) for parameter in rule.parameters]


@pytest.mark.parametrize(
    ("path", "packs"),
    [
        ("examples/audit/rows.mlir", {"mlir"}),
        ("examples/gemm.ttgir", {"mlir", "triton"}),
        ("inputs/ascend_rules.mlir", {"mlir", "triton-ascend"}),
        ("examples/tir/two_matmuls.py", {"tir"}),
        ("examples/tile/no_memory_types", {"tile"}),
    ],
)
def test_default_audit_selects_packs_by_ir(private_graph, path, packs):
    released_packs = {rule["pack"] for rule in read_snapshot("rules").values()}
    audit = private_graph.load(path).audit()
    assert {outcome.rule.partition("/")[0] for outcome in audit.outcomes} & released_packs == packs
