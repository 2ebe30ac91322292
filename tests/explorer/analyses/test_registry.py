"""One directory of Cypher and Python and one spec add an analysis to the API, the CLI and the web UI."""

import sys

import pytest

import explorer
from explorer import analyses
from explorer.analyses.registry import list_analyses, list_analysis_names
from explorer.queries import analyses as query_packages
from explorer.web.app import create_app
from tests.support.paths import EXAMPLES

TOY_FILES = {
    "queries/toy_functions/__init__.py": "",
    "queries/toy_functions/functions.cypher": """
        // parameters: $units (ids)
        MATCH (function:Function) WHERE function.id IN $units
        RETURN function.name, function.line ORDER BY function.line
    """,
    "queries/toy_functions/analysis.py": """
        from dataclasses import dataclass

        from explorer.queries.cypher.query import load_query

        FUNCTIONS = load_query(__package__, "functions.cypher")

        @dataclass
        class FunctionLines:
            module: int
            lines: dict[str, int]

        def find_function_lines(scope):
            rows = FUNCTIONS.fetch_all(scope.database, tuple[str, int], units=scope.unit_ids)
            return [FunctionLines(scope.modules[0].index, dict(rows))]
    """,
    "specs/toy_functions.py": """
        from explorer.analyses.spec import AnalysisSpec
        from explorer.output.report import Link, Report, ReportRow, ReportTable
        from explorer.queries.analyses.toy_functions.analysis import find_function_lines

        def build_report(results):
            rows = [
                ReportRow([name, line], Link(result.module, str(line)))
                for result in results
                for name, line in result.lines.items()
            ]
            return Report([ReportTable(["function", "line"], rows)], csv_rows=results)

        IRS = frozenset({"mlir", "tir"})
        SPEC = AnalysisSpec("toy-functions", "List functions.", IRS, find_function_lines, build_report)
    """,
}
SOURCE = "func.func private @first()\nfunc.func private @second()\n"


@pytest.fixture
def toy_analysis(write_file, tmp_path, monkeypatch):
    for name, text in TOY_FILES.items():
        write_file(text, name)
    monkeypatch.setattr(analyses, "__path__", [*analyses.__path__, str(tmp_path / "specs")])
    monkeypatch.setattr(query_packages, "__path__", [*query_packages.__path__, str(tmp_path / "queries")])
    yield "toy-functions"
    for name in [name for name in sys.modules if ".toy_functions" in name]:
        del sys.modules[name]


def test_spec_names_match_module_names():
    assert [spec.name for spec in list_analyses()] == list_analysis_names()


def test_new_analysis_runs_in_api_for_its_irs(toy_analysis, graph, load_text):
    assert load_text(SOURCE).analyze(toy_analysis)[0].lines == {"first": 1, "second": 2}
    assert list(graph.load(EXAMPLES / "tir/two_matmuls.py").analyze(toy_analysis)[0].lines) == ["main"]
    with pytest.raises(explorer.QuestionError, match="tile graph"):
        graph.load(EXAMPLES / "tile/no_memory_types").analyze(toy_analysis)


def test_new_analysis_appears_in_cli(toy_analysis, cli, write_file):
    path = write_file(SOURCE)
    assert "toy-functions    List functions." in cli("analyze", "--help").out
    assert cli("analyze", toy_analysis, path).out.split()[-4:] == ["first", "1", "second", "2"]
    assert cli("analyze", toy_analysis, path, "-f", "json").json == [{"module": 0, "lines": {"first": 1, "second": 2}}]


def test_new_analysis_appears_in_web_ui(toy_analysis, graph, load_text):
    program_id = load_text(SOURCE).info.id
    client = create_app(graph, "token", {}).test_client()
    assert toy_analysis in client.post("/token/api/analyses", json={"program_id": program_id}).json
    report = client.post("/token/api/analysis-report", json={"program_id": program_id, "name": toy_analysis}).json
    assert report["blocks"][0]["rows"][1] == {"cells": ["second", 2], "link": {"module": 0, "selector": "2"}}


def test_misspelled_analysis_gets_suggestion(cli):
    result = cli("analyze", "flop", "program")
    assert (result.status, "'flops'" in result.err) == (2, True)
