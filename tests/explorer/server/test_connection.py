"""Connections to managed and external servers, and their error messages."""

import socket
import time
from contextlib import closing

import pytest
from neo4j.exceptions import CypherSyntaxError

from explorer.core.errors import DatabaseError
from explorer.server import probes
from explorer.server.connection import check_version, open_connection
from explorer.server.errors import translate_database_errors
from explorer.server.home_directory import HomeDirectory
from tests.explorer.server.support import CONNECT_SCRIPT, run_query, spawn_python


@pytest.fixture
def external_home(running_home: HomeDirectory, tmp_path, monkeypatch):
    """Configure the shared managed server as an external server, and return its home directory."""
    monkeypatch.setenv("EXPLORER_NEO4J_URI", running_home.read_ports().bolt_uri)
    monkeypatch.setenv("NEO4J_PASSWORD", running_home.read_password())
    monkeypatch.setenv("EXPLORER_HOME", str(tmp_path / "home"))
    return running_home


def test_warm_connection_avoids_slow_imports(running_home: HomeDirectory):
    output, errors = spawn_python(CONNECT_SCRIPT + "; import sys; print(*sys.modules)").communicate()
    assert (output.split()[0], errors) == (running_home.read_ports().bolt_uri, "")
    assert not {"jgo", "rattler", "psutil", "filelock", "rich", "requests"} & set(output.split())


def test_managed_connection_ignores_neo4j_variables(running_home: HomeDirectory, closed_port, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", f"bolt://127.0.0.1:{closed_port}")
    monkeypatch.setenv("NEO4J_PASSWORD", "another")
    monkeypatch.setenv("NEO4J_DATABASE", "another")
    with closing(open_connection()) as connection:
        expected_uri = running_home.read_ports().bolt_uri
        assert (connection.is_managed, connection.uri, connection.database) == (True, expected_uri, "neo4j")
        assert connection.password not in repr(connection)


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_external_connection_creates_no_home_directory(external_home, scheme, tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLORER_NEO4J_URI", f"{scheme}://127.0.0.1:{external_home.read_ports().bolt}")
    with closing(open_connection()) as connection:
        assert (connection.is_managed, connection.database) == (False, "neo4j")
    assert run_query("RETURN 1") == [[1]]
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        pytest.param("NEO4J_PASSWORD", "s3cret", "Check NEO4J_USERNAME and NEO4J_PASSWORD", id="wrong password"),
        pytest.param("NEO4J_PASSWORD", "", "Check NEO4J_USERNAME and NEO4J_PASSWORD", id="no password"),
        pytest.param("NEO4J_DATABASE", "absent", "has no database absent", id="unknown database"),
        pytest.param("EXPLORER_NEO4J_URI", "bolt://127.0.0.1:{closed}", "Cannot connect", id="closed port"),
        pytest.param("EXPLORER_NEO4J_URI", "neo4j://127.0.0.1:{closed}", "Cannot connect", id="closed routing port"),
        pytest.param("EXPLORER_NEO4J_URI", "bolt://127.0.0.1:{http}", "Cannot connect", id="HTTP port"),
        pytest.param("EXPLORER_NEO4J_URI", "bolt+s://127.0.0.1:{bolt}", "Cannot connect", id="TLS disabled"),
        pytest.param("EXPLORER_NEO4J_URI", "bolt://127.0.0.1:{bolt}?a=b", "Cannot use", id="routing context"),
        pytest.param("EXPLORER_NEO4J_URI", "127.0.0.1:{bolt}", "not a valid Neo4j URI", id="no scheme"),
        pytest.param("EXPLORER_NEO4J_URI", "http://127.0.0.1:{http}", "not a valid Neo4j URI", id="HTTP scheme"),
        pytest.param("EXPLORER_NEO4J_URI", "bolt://127.0.0.1:port", "not a valid Neo4j URI", id="non-numeric port"),
        pytest.param(
            "EXPLORER_NEO4J_URI",
            "bolt://me:s3cret@127.0.0.1:{bolt}",
            "must not contain credentials",
            id="credentials in URI",
        ),
    ],
)
def test_invalid_setting_fails_fast(external_home, closed_port, monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value.format(closed=closed_port, **external_home.read_ports()._asdict()))
    start_time = time.monotonic()
    with pytest.raises(DatabaseError, match=message) as error:
        open_connection()
    assert time.monotonic() - start_time < 15
    assert "s3cret" not in str(error.value)


def test_unresponsive_listener_times_out(new_home: HomeDirectory, monkeypatch):
    monkeypatch.setattr("explorer.server.connection._EXTERNAL_TIMEOUT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("EXPLORER_NEO4J_URI", f"bolt://127.0.0.1:{listener.getsockname()[1]}")
        with pytest.raises(DatabaseError, match="Cannot connect"):
            open_connection()


@pytest.mark.parametrize("agent", ["Neo4j/4.4.40", "Neo4j/5.9.0", "Neo4j/5.25.1"])
def test_unsupported_server_version_is_rejected(agent):
    with pytest.raises(DatabaseError, match=r"needs Neo4j 5\.26 or later"):
        check_version(agent, "bolt://team")


@pytest.mark.parametrize("agent", ["Neo4j/5.26.0", "Neo4j/5.27-aura", "Neo4j/2025.01.0"])
def test_supported_server_version_is_accepted(agent):
    assert check_version(agent, "bolt://team") is None


def test_cypher_syntax_error_is_not_translated(running_home: HomeDirectory):
    with pytest.raises(CypherSyntaxError), translate_database_errors():
        run_query("RETRUN 1")


def test_deeply_nested_query_does_not_overflow_stack(running_home: HomeDirectory):
    assert run_query("RETURN " + "+".join(["1"] * 3000)) == [[3000]]


def test_warmup_queries_create_no_property_keys(running_home: HomeDirectory):
    property_keys_query = "CALL db.propertyKeys() YIELD propertyKey RETURN propertyKey ORDER BY propertyKey"
    keys_before = run_query(property_keys_query)
    probes.run_warmup_queries(running_home, running_home.read_ports())
    assert run_query(property_keys_query) == keys_before
