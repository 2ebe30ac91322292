"""Every report format contains the findings, and escapes text from input files."""

import csv
import io
import json
import os
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

from tests.support.paths import ROOT

ROWS = ROOT / "examples/audit/rows.mlir"
HOSTILE_TEXT = "=<script>alert(1)</script> & ]]> \x1b[2J\x00\uffff"


@pytest.fixture(scope="module")
def audit(graph, tmp_path_factory):
    """An audit with an error, an accepted warning, a hostile note, an unknown case and an exceeded budget."""
    rule = tmp_path_factory.mktemp("rules") / "hostile.cypher"
    rule.write_text(
        "// severity: note\nMATCH (o:Op {name: 'memref.copy'}) RETURN o, $text AS message, o.line > 9 AS unknown"
    )
    budgets = {"mlir/invariant-allocation": 1, "memref.copy": 1}
    return graph.load(ROWS).audit("mlir", rule, parameters={"text": HOSTILE_TEXT}, budgets=budgets, settings=False)


def test_text_report_lists_findings_and_summary(audit):
    text = audit.report()
    assert "rows.mlir:15: error: uses a buffer that was freed on line 14 [mlir/use-after-free]\n" in text
    assert "2 errors, 1 note, 1 accepted, 1 unknown." in text
    assert "\x1b" not in text


def test_json_and_csv_reports_escape_messages(audit):
    assert json.loads(audit.report("json"))[0]["message"] == HOSTILE_TEXT
    rows = list(csv.DictReader(io.StringIO(audit.report("csv"))))
    assert [row["rule"] for row in rows] == ["hostile", "mlir/use-after-free", "budget/memref.copy"]
    assert rows[0]["message"].startswith("'=")


def test_sarif_report_has_locations_and_suppressions(audit):
    [run] = json.loads(audit.report("sarif"))["runs"]
    results = {result["ruleId"]: result for result in run["results"]}
    assert all(run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == name for name, result in results.items())
    assert [name for name, result in results.items() if "suppressions" in result] == ["mlir/invariant-allocation"]
    use_after_free = results["mlir/use-after-free"]
    location, source = (use_after_free[key][0]["physicalLocation"] for key in ("locations", "relatedLocations"))
    assert (use_after_free["level"], location["region"]["startLine"]) == ("error", 15)
    assert source == {"artifactLocation": {"uri": "rows.py"}, "region": {"startLine": 15, "startColumn": 12}}


def test_sarif_report_matches_schema(audit):
    if not (path := os.environ.get("EXPLORER_SARIF_SCHEMA")):
        pytest.skip("EXPLORER_SARIF_SCHEMA does not name a copy of the SARIF 2.1.0 schema")
    schema = json.loads(Path(path).read_text(encoding="utf-8"))
    jsonschema.validate(json.loads(audit.report("sarif")), schema, format_checker=jsonschema.FormatChecker())


def test_junit_report_has_failures_and_skips(audit):
    root = ElementTree.fromstring(audit.report("junit"))
    failed, skipped = (
        [case.get("name") for case in root.iterfind(f".//testcase[{tag}]")] for tag in ("failure", "skipped")
    )
    assert failed == ["mlir/use-after-free", "budget/memref.copy"]
    assert skipped == ["mlir/allowed-dialects", "mlir/allowed-types"]
    assert root.get("failures") == "2"


def test_html_report_is_self_contained_without_scripts(audit):
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = (
        lambda tag, attributes: tags.extend([tag, *dict(attributes)]),
        texts.append,
    )
    parser.feed(audit.report("html"))
    assert not {"script", "link", "src", "href"} & set(tags)
    assert "<script>alert(1)</script>" in "".join(texts)
    assert "uses a buffer that was freed" in "".join(texts)


def test_one_audit_writes_several_reports(cli, tmp_path):
    files = [tmp_path / "out" / name for name in ("a.sarif", "a.xml", "a.html")]
    result = cli("audit", ROWS, *(word for file in files for word in ("--report", file)))
    assert result.status == 1
    assert [file.read_text()[:5] for file in files] == ['{\n  "', "<?xml", "<!doc"]
