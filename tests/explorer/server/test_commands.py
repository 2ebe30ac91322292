"""The commands `explorer server` and `explorer browser`."""

import shutil
import webbrowser
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import neo4j
import pytest
import typer
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

from explorer.cli import server
from explorer.cli.browser import open_neo4j_browser
from explorer.server.home_directory import HomeDirectory
from explorer.server.process import find_server
from tests.explorer.server.support import run_query, spawn_python

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")

app = typer.Typer()
app.add_typer(server.app, name="server")
app.command("browser")(open_neo4j_browser)


def run_command(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0
    return result


@contextmanager
def open_chromium_page():
    """Yield a page, and a list that records the URLs that it requests."""
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=CHROMIUM_PATH)
        context, requested_urls = chromium.new_context(), []
        context.on("requestfinished", lambda request: requested_urls.append(request.url))
        # A request that the content security policy blocks is never sent.
        context.on("requestfailed", lambda request: request.failure == "csp" or requested_urls.append(request.url))
        page = context.new_page()
        page.on("websocket", lambda websocket: requested_urls.append(websocket.url))
        yield page, requested_urls
        chromium.close()


def test_commands_import_driver_lazily():
    script = "import sys, explorer.cli.server, explorer.cli.browser; print(*sys.modules)"
    modules, _ = spawn_python(script).communicate()
    assert "explorer.cli.browser" in modules.split()
    assert "neo4j" not in modules.split()


def test_env_prints_valid_credentials(running_home: HomeDirectory):
    variables = dict(line.split("=", 1) for line in run_command("server", "env").stdout.splitlines())
    auth = variables["NEO4J_USERNAME"], variables["NEO4J_PASSWORD"]
    with neo4j.GraphDatabase.driver(variables["NEO4J_URI"], auth=auth) as driver:
        assert driver.execute_query("RETURN 7", database_=variables["NEO4J_DATABASE"]).records[0][0] == 7


def test_start_and_status_report_running_server(running_home: HomeDirectory):
    assert running_home.read_ports().bolt_uri in run_command("server", "start").stderr
    report = run_command("server", "status").stdout
    fields = {name: value.strip() for name, value in (line.split(":", 1) for line in report.splitlines())}
    assert (fields["state"], fields["pid"]) == ("running", str(find_server(running_home).pid))
    assert running_home.read_password() not in report


def test_status_and_stop_create_no_files(new_home: HomeDirectory):
    assert run_command("server", "status").stdout.split()[:2] == ["state:", "stopped"]
    assert "not running" in run_command("server", "stop").stderr
    assert not new_home.path.parent.exists()


def test_external_browser_url_omits_password(running_home: HomeDirectory, monkeypatch):
    monkeypatch.setenv("EXPLORER_NEO4J_URI", running_home.read_ports().bolt_uri)
    monkeypatch.setenv("NEO4J_PASSWORD", running_home.read_password())
    result = run_command("browser", "--no-open", "--query", "RETURN 1 + 1")
    url, _, query_string = result.stdout.strip().partition("?")
    assert url == running_home.read_ports().browser_url
    assert parse_qs(query_string)["arg"] == ["RETURN 1 + 1"]
    assert running_home.read_password() not in result.output


@pytest.mark.skipif(not CHROMIUM_PATH, reason="no Chromium on PATH")
def test_browser_logs_in_without_external_requests(running_home: HomeDirectory, monkeypatch, tmp_path):
    run_query(
        "CREATE (:Program {name: 'gemm'})-[:CONTAINS]->(:Module {index: 0})-[:CONTAINS]->(:Function {name: 'dot'})"
    )
    opened_urls = []
    monkeypatch.setattr(webbrowser, "open", lambda url: opened_urls.append(url) or True)
    result = run_command("browser", "--query", "MATCH (f:Function&!Op) RETURN f.name + ' & #1 100%' AS result")
    # The opened URL is visible on the web browser's command line.
    assert running_home.read_password() not in opened_urls[0] + result.output

    with open_chromium_page() as (page, requested_urls):
        page.goto(opened_urls[0])
        expect(page.locator("svg .node")).to_have_count(3, timeout=90_000)
        page.get_by_test_id("editor-Run").click()
        expect(page.get_by_text('"dot & #1 100%"')).to_be_visible(timeout=60_000)
        page.screenshot(path=tmp_path / "browser.png")
        assert running_home.read_password() not in page.url
    hosts = {urlsplit(url).netloc for url in requested_urls if not url.startswith(("file:", "data:", "blob:"))}
    assert hosts == {f"127.0.0.1:{port}" for port in running_home.read_ports()}
