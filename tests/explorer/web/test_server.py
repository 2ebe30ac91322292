"""The HTTP server: access control, request validation, and `explorer open`."""

import mimetypes
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from explorer.analyses.registry import list_analysis_names
from explorer.web.app import create_app
from tests.explorer.web.support import run_web_server


def post_request(base_url, route, headers=None, **fields):
    return requests.post(f"{base_url}api/{route}", json=fields, headers=headers, timeout=60)


def test_server_listens_only_on_loopback(base_url):
    addresses = [connection.laddr for child in psutil.Process().children() for connection in child.net_connections()]
    assert {address.ip for address in addresses if address.port == urlsplit(base_url).port} == {"127.0.0.1"}


@pytest.mark.parametrize("path", ["/", "/api/programs", "/static/main.js", "/wrong/", "/wrong/api/programs", "/é/"])
def test_request_without_token_is_forbidden(base_url, path):
    url = f"http://{urlsplit(base_url).netloc}{path}"
    assert {requests.request(method, url, timeout=60).status_code for method in ("GET", "POST")} == {403}


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "rebound.example"}, 400),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 400),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_server_validates_host_and_origin(base_url, headers, expected_status):
    assert post_request(base_url, "programs", headers).status_code == expected_status


@pytest.mark.parametrize("query_scope", ["module", "database"])
def test_query_endpoint_rejects_writes(base_url, programs, graph, query_scope):
    fields = {
        "program_id": programs["kernel"].info.id,
        "query_scope": query_scope,
        "cypher": "CREATE (:WrittenByWebUI)",
    }
    response = post_request(base_url, "query", **fields)
    assert "only queries that read" in response.json()["error"]
    assert not graph.query("MATCH (n:WrittenByWebUI) RETURN n")


def test_oversized_request_is_rejected_before_body_is_read(base_url):
    with closing(HTTPConnection(urlsplit(base_url).netloc, timeout=20)) as connection:
        connection.request("POST", "/", headers={"Content-Length": str(2**29)})
        assert connection.getresponse().status == 413


def test_script_mime_type_overrides_system_mapping(graph):
    mimetypes.add_type("text/plain", ".js")
    with create_app(graph, "token", {}).test_client().get("/token/static/main.js") as response:
        assert response.mimetype == "text/javascript"


def test_program_path_in_request_is_not_loaded(web_ui, graph, write_file):
    path = write_file("func.func private @unloaded()")
    web_ui.page.goto(f"{web_ui.base_url}#program={path}")
    web_ui.page.get_by_text("No loaded program is called").wait_for()
    assert post_request(web_ui.base_url, "outline", program_id=str(path)).status_code == 400
    assert str(path) not in [program.info.path for program in graph.programs()]


@pytest.mark.parametrize(
    ("route", "fields", "expected_text"),
    [
        pytest.param("node-details", {"key": "nonsense"}, "'nonsense'", id="malformed-key"),
        pytest.param("node-details", {"key": "0.999999"}, "'0.999999'", id="missing-node"),
        pytest.param("node-details", {}, "key", id="missing-field"),
        pytest.param("slice", {"key": "77.0"}, "'77.0'", id="missing-unit"),
        pytest.param("rows", {"first_row": -1, "row_count": 1}, "first_row", id="negative-row"),
        pytest.param("outline", {"module_index": 5}, "5", id="missing-module"),
        pytest.param("outline", {"key": "0.0"}, "key", id="field-of-other-endpoint"),
        pytest.param("selector-matches", {"selector": "@absent"}, "@absent", id="missing-symbol"),
        pytest.param("analysis-report", {"name": "absent"}, "absent", id="unknown-analysis"),
        pytest.param("analysis-report", {"name": "flops"}, "flops", id="analysis-of-other-ir"),
        pytest.param("history", {"subject": "op", "pattern": "*"}, "web-kernel", id="history-without-pipeline"),
        pytest.param("audit", {"rules": ["mine.cypher"]}, "rules", id="audit-with-rule-file"),
    ],
)
def test_invalid_request_returns_error_message(base_url, programs, route, fields, expected_text):
    response = post_request(base_url, route, program_id=programs["kernel"].info.id, **fields)
    assert response.status_code == 400
    assert expected_text in response.json()["error"]


def test_report_endpoint_supports_every_analysis(base_url, programs):
    reported_names = set()
    for program in (programs["kernel"], programs["json"], programs["tiles"]):
        for name in post_request(base_url, "analyses", program_id=program.info.id).json():
            report = post_request(base_url, "analysis-report", program_id=program.info.id, name=name).json()
            assert report["blocks"], name
            reported_names.add(name)
    assert sorted(reported_names) == list_analysis_names()


def test_printed_url_selects_program_and_pass(programs):
    with run_web_server("web-passes", "--at", "Inliner") as url:
        assert urlsplit(url).fragment == "program=web-passes&at=10"


def test_open_reports_port_in_use(base_url, cli):
    result = cli("open", "--no-open", "--port", urlsplit(base_url).port)
    assert result.status == 2
    assert "in use" in result.err
