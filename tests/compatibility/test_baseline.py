import json

from tests.compatibility import baselines
from tests.compatibility.commands import get_rule_ids
from tests.compatibility.snapshots import assert_compatible, read_snapshot


def test_released_baseline_accepts_exactly_its_findings(private_graph):
    audit = baselines.run_audit(private_graph, baseline="baseline.json")
    assert (audit.ok, list(audit), audit.fixed) == (True, [], 0)
    assert baselines.list_fingerprints(audit.accepted) == read_snapshot("fingerprints")
    assert {finding.accepted for finding in audit.accepted} == {"baseline"}
    assert {finding.rule for finding in audit.accepted} >= set(get_rule_ids())
    assert {budget.name for budget in audit.budgets} == baselines.BUDGETS.keys()
    assert all(budget.count == budget.limit for budget in audit.budgets)


def test_written_baseline_keeps_fingerprints_contexts_and_counts(private_graph, workspace):
    baselines.run_audit(private_graph, budgets=baselines.BUDGETS, write_baseline="rewritten.json")
    assert_compatible(read_snapshot("baseline"), json.loads((workspace / "rewritten.json").read_bytes()))


def test_released_baseline_accepts_renamed_values_but_not_changed_types(cli, workspace, tmp_path):
    text = (workspace / "examples/audit/rows.mlir").read_text(encoding="utf-8")
    path = tmp_path / "rows.mlir"
    arguments = ["audit", path, "--rules", "mlir/use-after-free", "--baseline", "baseline.json"]
    try:
        path.write_text("\n\n" + text.replace("%total", "%sum"))
        assert cli(*arguments).status == 0
        path.write_text(text.replace("f32", "f16"))
        assert cli(*arguments).status == 1
    finally:
        # A second rows.mlir would change the name under which other tests load the example.
        cli("rm", path)
