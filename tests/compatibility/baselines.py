"""The audit that `baseline.json` records. Every built-in rule of release 0.1.0 has a finding in it."""

from pathlib import Path

from tests.compatibility.commands import get_rule_ids

PROGRAM_PATHS = [
    "examples/attention.ttgir",
    "examples/audit/rows.mlir",
    "examples/passes.log",
    "examples/tile/no_memory_types",
    "inputs/ascend_rules.mlir",
    "inputs/mlir_rules.mlir",
    "inputs/non_ascii.mlir",
    "inputs/tir_rules.py",
    "inputs/triton_rules.ttgir",
]
BUDGETS = {"ttg.convert_layout": "baseline", "memref.copy": "baseline"}


def run_audit(graph, **options):
    programs = [graph.load(path) for path in [*PROGRAM_PATHS, *sorted(Path("inputs/tile").iterdir())]]
    rules = [*get_rule_ids(), "examples/rules", "inputs/checks"]
    return graph.audit(programs, *rules, settings="inputs/baseline_settings.toml", **options)


def list_fingerprints(findings):
    return sorted(f"{finding.rule} {finding.place} {finding.severity} {finding.fingerprint}" for finding in findings)
