"""Neo4j servers for tests, isolated from the user's server."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from explorer.server import lifecycle
from explorer.server.connection import open_connection
from explorer.server.home_directory import HomeDirectory

_NEO4J_IMAGE = "neo4j:5.26"
_LOGIN_VARIABLES = ("NEO4J_USERNAME", "NEO4J_PASSWORD", "NEO4J_DATABASE")


@contextmanager
def run_temporary_server() -> Iterator[dict[str, str]]:
    """Yield environment variables that select a running Neo4j whose contents tests may modify.

    The server is, in order of preference, the one at EXPLORER_TEST_NEO4J_URI, a Docker container, or a managed server.
    The variables override all server settings in the user's environment.
    """
    with tempfile.TemporaryDirectory(prefix="explorer-test-", ignore_cleanup_errors=True) as directory:
        if uri := os.environ.get("EXPLORER_TEST_NEO4J_URI"):
            login_variables = {name: os.environ.get(f"EXPLORER_TEST_{name}", "") for name in _LOGIN_VARIABLES}
            yield build_isolated_environment(Path(directory)) | {"EXPLORER_NEO4J_URI": uri} | login_variables
        elif _is_docker_available():
            with _run_container() as variables:
                yield build_isolated_environment(Path(directory)) | variables
        else:
            with run_managed_server(Path(directory)) as variables:
                yield variables


@contextmanager
def run_managed_server(directory: Path) -> Iterator[dict[str, str]]:
    """Run a managed server with `directory` as EXPLORER_HOME, and yield the environment variables that select it."""
    variables = build_isolated_environment(directory)
    with patch.dict(os.environ, variables):
        home_directory = HomeDirectory.from_environment()
    try:
        with patch.dict(os.environ, variables):
            open_connection().close()
        yield variables
    finally:
        lifecycle.stop_server(home_directory)


def build_isolated_environment(directory: Path) -> dict[str, str]:
    """Return variables that set EXPLORER_HOME to `directory`, and clear the other server settings with empty values."""
    cleared = dict.fromkeys(["EXPLORER_NEO4J_URI", "EXPLORER_IDLE_MINUTES", *_LOGIN_VARIABLES], "")
    return cleared | {"EXPLORER_HOME": str(directory)}


def _is_docker_available() -> bool:
    import docker

    try:
        client = docker.from_env(timeout=5)
    except docker.errors.DockerException:
        return False
    client.close()
    return True


@contextmanager
def _run_container() -> Iterator[dict[str, str]]:
    from testcontainers.community.neo4j import Neo4jContainer

    password = secrets.token_hex(16)
    container = Neo4jContainer(_NEO4J_IMAGE, username="neo4j", password=password)
    with container.with_env("NEO4J_dbms_usage__report_enabled", "false"):
        yield {"EXPLORER_NEO4J_URI": container.get_connection_url(), "NEO4J_PASSWORD": password}
