"""Output is complete or fails, and text from an input file is escaped in every format."""

import os
import re
import subprocess
import sys

import pytest

from explorer.output.tabular import format_rows
from tests.support.paths import ROOT

ROWS = ROOT / "examples/audit/rows.mlir"
NAME = r'"=ядро\0AFORGED\1B[2J\C2\9B[red]&lt;\22\5C"'
HOSTILE = f"""
func.func private @{NAME}(%x: f32) -> f32 {{
  %m = memref.alloc() : memref<4xf32>
  memref.dealloc %m : memref<4xf32>
  memref.dealloc %m : memref<4xf32>
  %y = arith.addf %x, %x : f32 loc({NAME}:1:2)
  return %y : f32
}}
func.func @main(%x: f32) -> f32 {{
  %y = func.call @{NAME}(%x) : (f32) -> f32
  return %y : f32
}}
"""


def run_subprocess(*arguments, variables=None, **options):
    command = [sys.executable, "-m", "explorer", *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run(command, env=os.environ | (variables or {}), check=False, **options)


def limit_file_size(size):
    """Return a `preexec_fn` under which no file can grow past `size` bytes."""
    resource = pytest.importorskip("resource")
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["show", ROWS], 0), (["audit", ROWS, "--fail-on", "never", "-f", "csv"], 0), (["audit", ROWS], 1)],
    ids=["source", "passing-audit", "failing-audit"],
)
def test_closed_pipe_preserves_exit_status(server, arguments, status):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with os.fdopen(write_descriptor, "wb") as pipe:
        assert (
            run_subprocess(*arguments, stdout=pipe, stderr=pipe, variables={"PYTHONUNBUFFERED": ""}).returncode
            == status
        )


@pytest.mark.parametrize("unbuffered", ["", "1"], ids=["buffered", "unbuffered"])
def test_short_write_to_stdout_is_error(graph, tmp_path, unbuffered):
    name = graph.load(ROWS).name
    with (tmp_path / "out").open("wb") as file:
        process = run_subprocess(
            "show", name, stdout=file, preexec_fn=limit_file_size(100), variables={"PYTHONUNBUFFERED": unbuffered}
        )
    assert (process.returncode, process.stderr) == (2, b"error: Standard output cannot be written: file too large.\n")


@pytest.mark.parametrize("option", ["--write-baseline", "--report"])
def test_full_disk_preserves_existing_file(cli, tmp_path, option):
    path = tmp_path / "kept.json"
    cli("audit", ROWS, option, path)
    original_content = path.read_bytes()
    process = run_subprocess("audit", ROWS, option, path, preexec_fn=limit_file_size(100))
    assert (process.returncode, b"kept.json cannot be written" in process.stderr) == (2, True)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (original_content, [path])


@pytest.fixture(scope="module")
def hostile_program(graph, tmp_path_factory):
    path = tmp_path_factory.mktemp("hostile") / "hostile.mlir"
    path.write_text(HOSTILE, encoding="utf-8")
    return graph.load(path).name


@pytest.mark.parametrize("output_format", ["table", "json"])
@pytest.mark.parametrize(
    "command", ["slice {}:7", "path {}:6 7", "calls {}", "diff {} {rows}", "audit {}", "analyze dispatchability {}"]
)
def test_control_characters_in_names_are_escaped(cli, hostile_program, command, output_format):
    out = cli(*(word.format(hostile_program, rows=ROWS) for word in command.split()), "-f", output_format).out
    assert "FORGED" in out
    assert not re.search("^FORGED|[\x1b\x9b]", out, re.MULTILINE)


def test_json_round_trips_names(cli, hostile_program):
    assert cli("calls", hostile_program, "-f", "json").json[0]["callee"] == '=ядро\nFORGED\x1b[2J\x9b[red]&lt;"\\'


@pytest.mark.parametrize(
    ("output_format", "expected"),
    [("dot", r'[label="=ядро\\nFORGED\\x1b[2J\\x9b[red]&amp;lt;\"\\"]'), ("csv", "main,\"'=ядро\nFORGED\\x1b")],
    ids=["dot", "csv"],
)
def test_file_formats_are_escaped_utf_8_in_any_locale(hostile_program, output_format, expected):
    assert (
        expected
        in run_subprocess(
            "calls", hostile_program, "-f", output_format, variables={"PYTHONIOENCODING": "cp1252"}
        ).stdout.decode()
    )


@pytest.mark.parametrize(
    ("value", "expected"),
    [("=1", "'=1"), ("+a", "'+a"), ("-a", "'-a"), ("@a", "'@a"), ("\t=1", "'\t=1"), ("\n=1", '"\'\n=1"'), (-1, "-1")],
)
def test_csv_formulas_are_escaped(value, expected):
    assert format_rows([{"=c": value}], "csv") == f"'=c\n{expected}\n"
