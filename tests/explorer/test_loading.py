"""End-to-end tests of the commands `load`, `ls`, `rm`, `stats` and `show`."""

import bz2
import gzip
import lzma
import secrets
import subprocess
import sys

import pytest
import zstandard

from tests.support.corpus import build_case_commands, load_corpus_cases
from tests.support.paths import ROOT

KERNEL = (ROOT / "examples/longest.ttir").read_bytes()
SINGLE_OP_FUNCTION = "func.func @f() {\n  x.%s\n}\n"


@pytest.fixture
def unique_name():
    return f"k{secrets.token_hex(4)}"


def parse_op_counts(result):
    return {row["name"]: row["count"] for row in result.json}


def fetch_node_properties(program):
    """Return the properties of every node, except those that differ between two loads of the same IR."""
    rows = program.query("MATCH (n) WHERE n.owner IS NOT NULL RETURN n ORDER BY n.owner, n.order")
    ignored_keys = ("owner", "id", "load", "file")
    return [{key: value for key, value in row["n"].properties.items() if key not in ignored_keys} for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(KERNEL.replace(b"\n", b"\r\n"), id="CRLF"),
        pytest.param(KERNEL.replace(b"\n", b"\r"), id="CR"),
        pytest.param(b"\xef\xbb\xbf" + KERNEL, id="BOM"),
        pytest.param(KERNEL.decode().replace("\n", "\r\n").encode("utf-16"), id="UTF-16 from PowerShell"),
        pytest.param(KERNEL.replace(b"arith.", b"\x1b[1;34marith\x1b[0m."), id="color escapes"),
        pytest.param(KERNEL.replace(b"// pred", b"// pr\xe9d"), id="Latin-1 in a comment"),
        pytest.param(gzip.compress(KERNEL), id="gzip"),
        pytest.param(lzma.compress(KERNEL), id="xz"),
        pytest.param(bz2.compress(KERNEL), id="bzip2"),
        pytest.param(zstandard.compress(KERNEL), id="zstd"),
    ],
)
def test_encoding_and_compression_do_not_affect_graph(load_text, content):
    reference, variant = load_text(KERNEL), load_text(content, "ядро 1:2.ttir")
    assert fetch_node_properties(variant) == fetch_node_properties(reference)
    assert [line.text for line in variant.show(22, context=1)] == [line.text for line in reference.show(22, context=1)]


def test_selector_path_may_contain_colons_and_spaces(cli, write_file):
    result = cli("show", f"{write_file(KERNEL, 'a b:12/c:3')}:@longest:%3", "-C", 0, "--format", "json")
    assert [line["line"] for line in result.json] == [22]


def test_reload_skips_unchanged_file_and_replaces_changed_file(cli, graph, write_file, unique_name):
    path = write_file(SINGLE_OP_FUNCTION % unique_name)
    outcomes = [cli("load", path, "--format", "json").json[0]["outcome"] for _ in range(2)]
    path.write_text(SINGLE_OP_FUNCTION % "other")
    assert outcomes == ["loaded", "unchanged"]
    assert parse_op_counts(cli("stats", path.name, "--format", "json")) == {f"x.{unique_name}": 1}
    assert parse_op_counts(cli("stats", path, "--format", "json")) == {"x.other": 1}
    assert not graph.query("MATCH (o:Op {name: $name}) RETURN o", {"name": f"x.{unique_name}"})


def test_programs_from_different_paths_do_not_replace_each_other(cli, graph, write_file, unique_name):
    first, second = (write_file(SINGLE_OP_FUNCTION % name, f"{name}/{unique_name}.mlir") for name in "ab")
    assert [graph.load(path).name for path in (first, second)] == [f"{unique_name}.mlir", f"b/{unique_name}.mlir"]
    assert cli("load", first, "--name", unique_name).status == 0
    conflict_result = cli("load", second, "--name", unique_name)
    assert (conflict_result.status, "is taken by" in conflict_result.err) == (2, True)
    assert parse_op_counts(cli("stats", unique_name, "--format", "json")) == {"x.a": 1}


def test_named_program_is_not_replaced_when_file_changes(cli, write_file, unique_name):
    path = write_file(SINGLE_OP_FUNCTION % "old")
    cli("load", path, "--name", unique_name)
    path.write_text(SINGLE_OP_FUNCTION % "new")
    rows = cli("diff", unique_name, path, "--format", "json").json
    assert {(row["name"], row["after"]) for row in rows if row["kind"] == "count"} == {("x.old", 0), ("x.new", 1)}


def test_stdin_loads_create_separate_programs(cli, unique_name):
    op_names = [f"{unique_name}a", f"{unique_name}b"]
    results = [cli("load", "-", "-f", "json", stdin=(SINGLE_OP_FUNCTION % op_name).encode()) for op_name in op_names]
    op_counts = [parse_op_counts(cli("stats", result.json[0]["name"], "-f", "json")) for result in results]
    assert op_counts == [{f"x.{op_name}": 1} for op_name in op_names]


def test_stored_source_outlives_file_and_rm_deletes_all_nodes(cli, graph, write_file, unique_name):
    path = write_file(SINGLE_OP_FUNCTION % unique_name)
    program = graph.load(path)
    path.unlink()
    assert cli("show", path, "--no-numbers").out == SINGLE_OP_FUNCTION % unique_name
    assert cli("rm", path).status == 0
    assert program.name not in [row["name"] for row in cli("ls", "--format", "json").json]
    unit_ids = program.info.unit_ids
    assert not graph.query(
        "MATCH (u:Unit) WHERE $low <= u.id < $high RETURN u", {"low": unit_ids.start, "high": unit_ids.stop}
    )
    assert not graph.query("MATCH (o:Op {name: $name}) RETURN o", {"name": f"x.{unique_name}"})


def test_directory_load_skips_other_files_and_reports_malformed_ir(cli, write_file):
    valid_path = write_file(KERNEL, "kernels/deep/valid.ttir")
    write_file(KERNEL[:900], "kernels/truncated.mlir")
    write_file("# Notes", "kernels/README.md")
    result = cli("load", valid_path.parents[1], "--format", "json")
    assert [row["path"] for row in result.json] == [str(valid_path)]
    assert (result.status, result.err.count("error")) == (2, 1)


def test_multiple_paths_are_named_and_reported_in_order(cli, write_file, unique_name):
    large_function = "func.func @f() {\n" + "x.op\n" * 3000 + "}"
    texts = [large_function, SINGLE_OP_FUNCTION % "a", "module {", SINGLE_OP_FUNCTION % "b"]
    paths = [write_file(text, f"{index}/{unique_name}.mlir") for index, text in enumerate(texts)]
    result = cli("load", *paths, paths[-1], "missing.mlir", "--format", "json")
    assert [(row["name"].removesuffix(f"{unique_name}.mlir"), row["ops"], row["outcome"]) for row in result.json] == [
        ("", 3000, "loaded"),
        ("1/", 1, "loaded"),
        ("3/", 1, "loaded"),
        ("3/", 1, "unchanged"),
    ]
    assert (result.status, result.err.count("error:")) == (2, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(None, "no such file", id="missing"),
        pytest.param(b"", "this file is empty", id="empty"),
        pytest.param(b"// only a comment\n", "no IR in this file", id="comments"),
        pytest.param(b"Dear reader,\nos.getcwd() is no op.\n", "no IR in this file", id="prose"),
        pytest.param(bytes(range(256)) * 20, "binary file", id="binary"),
        pytest.param(b"ML\xefR\x0d\x00", "mlir-opt model.mlirbc", id="bytecode"),
        pytest.param(KERNEL[:1500], ":32: error: the text ends inside the `scf.while`", id="truncated"),
        pytest.param(lzma.compress(KERNEL)[:300], "damaged or truncated", id="truncated xz"),
        pytest.param(zstandard.compress(KERNEL)[:20] + bytes(99), "damaged or truncated", id="damaged zstd"),
        pytest.param(KERNEL + b"// -----\nmodule {\n", "ends inside the `module`", id="truncated last chunk"),
        pytest.param(b"x.a {\n" * 3000, "nested more than 2,000 deep", id="nesting limit"),
    ],
)
def test_invalid_file_reports_one_error_and_keeps_stored_program(cli, graph, write_file, content, message):
    path = write_file(KERNEL)
    program = graph.load(path)
    original_nodes = fetch_node_properties(program)
    path.unlink() if content is None else path.write_bytes(content)
    result = cli("load", path)
    assert (result.status, result.out, result.err.count("error:")) == (2, "", 1)
    assert message in result.err
    assert result.err.startswith(str(path))
    assert fetch_node_properties(graph.program(program.name)) == original_nodes


def test_output_escapes_terminal_sequences_and_spreadsheet_formulas(cli, load_text):
    name = load_text('func.func private @"=1+1\\1B]0;title\\07[red]"()').name
    cypher = "MATCH (f:Function) RETURN f.name AS name"
    assert "=1+1\\x1b]0;title\\x07[red]" in cli("query", "--in", name, cypher).out
    assert cli("query", "--in", name, cypher, "-f", "csv").out == "name\n'=1+1\\x1b]0;title\\x07[red]\n"
    assert cli("query", "--in", name, cypher, "-f", "json").json == [{"name": "=1+1\x1b]0;title\x07[red]"}]


def test_help_does_not_import_database_driver():
    script = "import sys; from explorer.cli import main; main.run_command(['--help']); sys.exit('neo4j' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize("question", load_corpus_cases("stats", "mlir/", "large/train40."))
def test_stats_match_corpus_op_counts(cli, corpus, question):
    [command] = build_case_commands(question, corpus)
    actual, expected = parse_op_counts(cli(*command)), question["answer"]["counts"]
    if not question["file"].startswith("mlir/"):
        actual = {name: actual[name] for name in expected}
    assert actual == expected
