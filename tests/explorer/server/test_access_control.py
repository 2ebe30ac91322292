"""Only its owner can access the managed server, and queries cannot access files or URLs."""

import os
import stat

import neo4j
import psutil
import pytest
from neo4j.exceptions import AuthError, Neo4jError

from explorer.server.home_directory import HomeDirectory
from explorer.server.process import find_server
from tests.explorer.server.support import run_http_server, run_query, wait_until


def test_server_listens_on_loopback_only(running_home: HomeDirectory):
    def list_listeners():
        connections = find_server(running_home).net_connections()
        return [connection.laddr for connection in connections if connection.status == psutil.CONN_LISTEN]

    # Neo4j opens its HTTP port shortly after its Bolt port.
    wait_until(lambda: any(port == running_home.read_ports().http for _, port in list_listeners()))
    expected = {("127.0.0.1", port) for port in running_home.read_ports()}
    assert {(ip.removeprefix("::ffff:"), port) for ip, port in list_listeners()} == expected


@pytest.mark.parametrize(
    "credentials", [pytest.param(("neo4j", "neo4j"), id="default password"), pytest.param(None, id="no credentials")]
)
def test_invalid_credentials_are_rejected_without_lockout(running_home: HomeDirectory, credentials):
    uri = running_home.read_ports().bolt_uri
    for _ in range(4):
        with neo4j.GraphDatabase.driver(uri, auth=credentials) as driver, pytest.raises(AuthError):
            driver.verify_connectivity()
    assert run_query("RETURN 1") == [[1]]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_home_directory_has_owner_only_permissions(running_home: HomeDirectory):
    assert stat.S_IMODE(running_home.path.stat().st_mode) == 0o700
    assert stat.S_IMODE(running_home.password_file.stat().st_mode) == 0o600


def test_password_is_absent_from_command_lines_environment_and_logs(running_home: HomeDirectory):
    server = find_server(running_home)
    texts = [str((process.cmdline(), process.environ())) for process in (server, server.parent())]
    texts += [log.read_text(errors="replace") for log in running_home.log_file.parent.iterdir()]
    assert not [text for text in texts if running_home.read_password() in text]


def test_telemetry_is_disabled(running_home: HomeDirectory):
    settings_query = "SHOW SETTINGS 'dbms.usage_report.enabled', 'client.allow_telemetry' YIELD value"
    assert run_query(settings_query) == [["false"], ["false"]]


def test_load_csv_cannot_read_files(running_home: HomeDirectory, tmp_path):
    (tmp_path / "notes.csv").write_text("private\n")
    with pytest.raises(Neo4jError, match="allow_csv_import_from_file_urls"):
        run_query(f"LOAD CSV FROM '{(tmp_path / 'notes.csv').as_uri()}' AS row RETURN row")


def test_load_csv_cannot_fetch_urls(running_home: HomeDirectory):
    requests = []
    with run_http_server(requests.append) as base_url, pytest.raises(Neo4jError, match="blocked"):
        run_query(f"LOAD CSV FROM '{base_url}/notes.csv' AS row RETURN row")
    assert requests == []
