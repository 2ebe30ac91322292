"""Audits: rule selection, settings, baselines, budgets and pipelines."""

import runpy
import shutil

import pytest

import explorer
from tests.support.paths import ROOT

EXAMPLES = ROOT / "examples"
ROWS, RULES = EXAMPLES / "audit/rows.mlir", EXAMPLES / "rules"
ALLOC = "MATCH (o:Op {name: 'memref.alloc'}) RETURN o"


@pytest.fixture(autouse=True)
def repository_directory(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def build_function(*sizes, name="f", prefix="a"):
    body = "".join(f"  %{prefix}{index} = memref.alloc() : memref<{size}xf32>\n" for index, size in enumerate(sizes))
    return f"func.func @{name}() {{\n{body}  return\n}}\n"


def build_log(*dumps):
    return "".join(
        f"// -----// IR Dump After {name} ({name.lower()}) //----- //\nmodule {{\n{text}}}\n\n" for name, text in dumps
    )


def test_finding_has_location(cli):
    result = cli("audit", ROWS, "--format", "json")
    assert result.status == 1
    assert [
        (finding["rule"], finding["function"], finding["file"], finding["line"], finding["loc"])
        for finding in result.json
    ] == [
        ("mlir/invariant-allocation", "sum_rows", str(ROWS), 7, "rows.py:12:9"),
        ("mlir/use-after-free", "sum_rows", str(ROWS), 15, "rows.py:15:12"),
    ]
    assert result.json[0]["text"] == "%row = memref.alloc() : memref<32xf32>"


def test_default_packs_depend_on_dialects(graph):
    packs = [
        {rule.pack for rule in graph.load(EXAMPLES / name).audit().rules}
        for name in ("gemm.ttgir", "matmul.cf.mlir", "tir/mlp.py")
    ]
    assert packs == [{"mlir", "triton"}, {"mlir"}, {"tir"}]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (["--rules", "mlir/leftover-cast"], 0),
        (["--rules", "mlir/invariant-*"], 1),
        (["--rules", "mlir/invariant-*", "--fail-on", "error"], 0),
        (["--severity", "mlir=note"], 0),
        (["--severity", "mlir=note", "--severity", "mlir/use-after-free=error"], 1),
        (["--rules", RULES / "large_buffer.cypher"], 0),
        (["--rules", RULES / "large_buffer.cypher", "--param", "max_bytes=127"], 1),
        (["--rules", RULES / "large_buffer.cypher", "--param", "max_bytes=4k"], 2),
        (["--rules", "tir"], 2),
        (["--rules", "mlri"], 2),
        (["--param", "dialect=llvm"], 2),
        (["--severity", "mlir/nothing=off"], 2),
        (["--severity", "mlir=loud"], 2),
        (["--baseline", "missing.json"], 2),
        (["--budget", "memref.copy"], 2),
        (["--budget", "mlir/nothing=1"], 2),
        (["--report", "report.pdf"], 2),
        (["--rules", "mlir/leftover-cast", "--budget", "memref.*=7"], 1),
        (["--rules", "mlir/leftover-cast", "--budget", "memref.*=8"], 0),
        (["--rules", "mlir/invariant-allocation", "--budget", "mlir/invariant-allocation=1"], 0),
        (["--rules", "mlir/invariant-allocation", "--budget", "mlir/invariant-allocation=0"], 1),
    ],
    ids=lambda value: " ".join(map(str, value))[-50:] if isinstance(value, list) else None,
)
def test_audit_exit_status_depends_on_options(cli, options, status):
    assert cli("audit", ROWS, *options).status == status


def test_rule_matches_only_audited_program(load_text, write_file):
    load_text(build_function(1, 2, 3))
    rule = write_file(
        "MATCH (o:Op {name: 'memref.alloc'}) WITH collect(o) AS ops RETURN ops[0], size(ops) AS count", "r.cypher"
    )
    assert [(finding.rule, finding.message) for finding in load_text(build_function(4)).audit(rule)] == [
        ("r", "count = 1")
    ]


def test_directory_audit_covers_all_files_and_fails_on_bad_input(cli, write_file):
    write_file(build_function(1), "kernels/a.mlir")
    write_file(build_function(2000), "kernels/b.mlir")
    assert [finding["file"] for finding in cli("audit", "kernels", "--rules", RULES, "-f", "json").json] == [
        "kernels/b.mlir"
    ]
    write_file("func.func @cut() {\n", "kernels/c.mlir")
    assert cli("audit", "kernels").status == 2


@pytest.mark.parametrize(("name", "table"), [("explorer.toml", "audit"), ("pyproject.toml", "tool.explorer.audit")])
def test_settings_come_from_nearest_file(cli, write_file, monkeypatch, name, table):
    shutil.copytree(RULES, "checks")
    write_file(f'[{table}]\nrules = ["checks"]\n[{table}.parameters."memory/large-buffer"]\nmax_bytes = 8\n', name)
    monkeypatch.chdir(write_file(build_function(2, 3), "deep/k.mlir").parent)
    assert [finding["line"] for finding in cli("audit", "k.mlir", "-f", "json").json] == [3]
    assert cli("audit", "k.mlir", "--rules", "memory/alloc-in-loop").status == 0
    assert "memory/large-buffer" in cli("rules").out


@pytest.mark.parametrize(
    "text", ["[audit]\nrule = []", "[audit]\nrules = 'mlir'", "[audit", "rules = []", "[audit.budgets]\nx = -1"]
)
def test_invalid_settings_are_rejected(cli, write_file, text):
    write_file(text, "explorer.toml")
    result = cli("audit", ROWS)
    assert (result.status, result.err.startswith("explorer.toml: error:")) == (2, True)


def test_baseline_ignores_renaming_and_reports_new_findings(cli, write_file):
    def list_new_lines(text, name="k.mlir"):
        return [
            finding["line"]
            for finding in cli("audit", write_file(text, name), *options, "--baseline", "b.json", "-f", "json").json
        ]

    options = ["--rules", write_file(ALLOC, "alloc.cypher")]
    assert cli("audit", write_file(build_function(1, 2), "k.mlir"), *options, "--write-baseline", "b.json").status == 0
    assert list_new_lines("\n\n" + build_function(2, 1, prefix="renamed")) == []
    assert list_new_lines(build_function(2, 1), "moved/other.mlir") == []
    assert list_new_lines(build_function(3, 1)) == [2]
    assert list_new_lines(build_function(1, 2, 2)) == [4]
    assert list_new_lines(build_function(1, name="g")) == [2]
    assert "1 fixed" in cli("audit", write_file(build_function(1), "k.mlir"), *options, "--baseline", "b.json").out


def test_baseline_entries_apply_to_one_program(cli, write_file):
    arguments = [
        "audit",
        write_file(build_function(1), "a.mlir"),
        write_file(build_function(), "b.mlir"),
        "--rules",
        write_file(ALLOC, "r.cypher"),
    ]
    cli(*arguments, "--write-baseline", "b.json")
    write_file(build_function(), "a.mlir")
    write_file(build_function(1), "b.mlir")
    assert cli(*arguments, "--baseline", "b.json").status == 1


def test_budget_defaults_to_baseline_count(cli, write_file):
    cli("audit", write_file(build_function(1, 2), "k.mlir"), "--budget", "memref.alloc", "--write-baseline", "b.json")
    assert cli("audit", write_file(build_function(5, 6), "k.mlir"), "--baseline", "b.json").status == 0
    [budget_finding] = cli(
        "audit", write_file(build_function(1, 2, 3), "k.mlir"), "--baseline", "b.json", "-f", "json"
    ).json
    assert (budget_finding["rule"], budget_finding["message"]) == (
        "budget/memref.alloc",
        "3 memref.alloc, which is 1 over the budget of 2",
    )


@pytest.mark.parametrize("option", ["--baseline", "--write-baseline"])
@pytest.mark.parametrize(
    ("text", "expected_message"),
    [('{"explorer-baseline": 2, "programs": 7}', "has format 2"), ("[1]", "invalid baseline file")],
)
def test_newer_or_invalid_baseline_is_rejected_unchanged(cli, write_file, option, text, expected_message):
    path = write_file(text, "b.json")
    result = cli("audit", ROWS, option, path)
    assert (result.status, expected_message in result.err, path.read_text()) == (2, True, text)


PIPELINE = build_log(
    ("Parse", build_function(1)),
    ("Bufferize", build_function(1, 2)),
    ("Rename", build_function(2, 1, prefix="b")),
    ("Widen", build_function(8, 1, prefix="b")),
    ("Outline", build_function(8, 1, prefix="b") + build_function(3, name="g")),
)


def test_finding_names_introducing_pass(load_text, write_file):
    audit = load_text(PIPELINE, "p.log").audit(write_file(ALLOC, "r.cypher"))
    assert [(finding.pass_, finding.since, finding.module) for finding in audit] == [
        ("Bufferize", 1, 4),
        (None, 0, 4),
        ("Outline", 4, 4),
    ]


def test_pass_is_blamed_for_finding_in_unchanged_function(load_text):
    caller = "func.func @f() {\n  call @g() : () -> ()\n  return\n}\n"
    complete_module = caller + "func.func private @g()\n"
    program = load_text(
        build_log(("Parse", complete_module), ("CSE", complete_module), ("SymbolDCE", caller), ("Last", caller)),
        "p.log",
    )
    assert [finding.pass_ for finding in program.audit()] == ["SymbolDCE"]
    assert [(change.pass_, change.added) for change in program.history(rule="mlir/unresolved-symbol").changes] == [
        ("SymbolDCE", 1)
    ]


def test_cross_function_rule_runs_once_per_dump(load_text, write_file):
    rule = write_file(
        "MATCH (o:Op {name: 'memref.alloc'}) WITH collect(o) AS ops WHERE size(ops) > 2 RETURN ops[0]", "r.cypher"
    )
    assert [change.pass_ for change in load_text(PIPELINE, "p.log").history(rule=rule).changes] == ["Outline"]


def test_rule_history_counts_findings(cli, write_file):
    rows = cli("history", write_file(PIPELINE, "p.log"), "--rule", write_file(ALLOC, "r.cypher"), "-f", "json").json
    assert [(row["pass"], row["count"]) for row in rows] == [(None, 1), ("Bufferize", 2), ("Outline", 3)]


@pytest.mark.parametrize(
    ("stage", "at", "count"),
    [
        ("Bufferize", None, 2),
        ("before:bufferize", None, 1),
        ("Bufferize", 1, 2),
        ("Bufferize", 4, None),
        ("Absent", None, None),
    ],
)
def test_rule_runs_at_declared_stage(load_text, write_file, stage, at, count):
    audit = load_text(PIPELINE, "p.log").audit(write_file(f"// at: {stage}\n{ALLOC}", "r.cypher"), at=at)
    assert (len(audit) if audit.examined else None) == count


def test_rules_are_listed_and_explained(cli):
    assert {row["pack"] for row in cli("rules", "-f", "json").json} == {
        "mlir",
        "triton",
        "triton-ascend",
        "tir",
        "tile",
    }
    explanation = cli("rules", RULES / "large_buffer.cypher").out
    assert "max_bytes is 4096" in explanation
    assert "MATCH (alloc:Op" in explanation


def test_built_in_rule_runs_as_ad_hoc_query(graph):
    [rule] = explorer.rules("mlir/invariant-allocation")
    assert [row["alloc"]["line"] for row in graph.load(ROWS).query(rule.cypher)] == [7]


def test_manual_lists_every_rule():
    manual = (EXAMPLES.parent / "docs/rules.md").read_text()
    assert [rule.id for rule in explorer.rules() if f"| `{rule.id}` | {rule.severity} |" not in manual] == []


def test_results_convert_to_py2neo_objects(graph):
    program = graph.load(ROWS)
    assert {node["line"] for node in graph.subgraph(program.audit()).nodes} == {7, 15}
    subgraph = graph.subgraph(program.query("MATCH (a {line: 5})-[:FLOWS_TO]->(b {line: 15}) RETURN a, b"))
    assert [(type(edge).__name__, edge.end_node["name"]) for edge in subgraph.relationships] == [
        ("FLOWS_TO", "memref.load")
    ]
    assert graph.py2neo().nodes.match("Program", id=program.info.id).first()["name"] == program.name


def test_example_kernel_test_passes(graph):
    example = runpy.run_path(str(EXAMPLES / "test_kernels.py"))
    assert example["KERNELS"]
    for kernel in example["KERNELS"]:
        example["test_kernel_passes_audit"](graph, kernel)
