"""Rules, settings and baselines, in other encodings and with other line endings."""

import ntpath
import os

import pytest

from explorer.core.paths import to_relative_path
from tests.support.paths import ROOT

ROWS = ROOT / "examples/audit/rows.mlir"
DIRECTORY = "мои правила" if os.name == "nt" else "мои правила: 1,2"
RULE = """\
// id: größe
// severity: error
WITH 1024 AS max_bytes // parameter: bytes
MATCH (o:Op {name: 'memref.alloc'}) WHERE o.bytes > max_bytes
RETURN o, 'zu groß' AS message
"""
SETTINGS = """\
[audit]
rules = ["größe 1.cypher"]
parameters.max_bytes = 64
"""


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\r\n"), ("utf-8-sig", "\n"), ("utf-16", "\r\n")],
    ids=["CRLF", "BOM", "as PowerShell redirects"],
)
def test_encoding_and_line_endings_do_not_change_results(cli, write_file, tmp_path, encoding, newline):
    def write_encoded(text, name):
        return write_file(text.replace("\n", newline).encode(encoding), f"{DIRECTORY}/{name}")

    write_encoded(RULE, "größe 1.cypher")
    audit = ["audit", ROWS, "--config", write_encoded(SETTINGS, "explorer.toml")]
    findings = [
        (finding["rule"], finding["severity"], finding["message"], finding["line"])
        for finding in cli(*audit, "-f", "json").json
    ]
    assert findings == [("größe", "error", "zu groß", 5), ("größe", "error", "zu groß", 7)]

    cli(*audit, "--write-baseline", tmp_path / DIRECTORY / "b.json")
    write_encoded((tmp_path / DIRECTORY / "b.json").read_text(encoding="utf-8"), "bekannt ä.json")
    write_encoded(SETTINGS + 'baseline = "bekannt ä.json"\n', "explorer.toml")
    assert "No new findings, 2 accepted." in cli(*audit).out


def test_rule_file_name_may_be_invalid_utf_8(cli, write_file, tmp_path):
    try:
        rule = write_file("MATCH (o:Op {name: 'memref.alloc'}) RETURN o", "caf\udce9.cypher")
    except OSError:
        pytest.skip("this file system has no such names")
    audit = ["audit", ROWS, "--rules", rule]
    assert cli(*audit, "-f", "json").json[0]["rule"] == "caf\\udce9"
    cli(*audit, "--write-baseline", tmp_path / "b.json")
    assert cli(*audit, "--baseline", tmp_path / "b.json").status == 0


def test_path_on_another_drive_stays_absolute(monkeypatch):
    monkeypatch.setattr(os.path, "relpath", ntpath.relpath)
    assert [to_relative_path(path, r"C:\work") for path in (r"C:\work\k.mlir", r"D:\k.mlir")] == [
        "k.mlir",
        r"D:\k.mlir",
    ]
