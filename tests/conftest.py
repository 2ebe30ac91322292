"""Shared fixtures. Every test that uses a graph runs against one real, temporary Neo4j."""

import io
import json
import os
import secrets
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent
from unittest.mock import patch

import pytest

from explorer.cli.main import run_command
from explorer.server.connection import open_connection
from tests.support.servers import run_temporary_server
from tests.support.users import connect_as_new_user, create_user_name

_MARKERS_BY_FIXTURE = {
    "browser": "browser",
    "downloaded_jars": "server",
    "shared_managed_server": "server",
    "workspace_directory": "server",
    "server": "database",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        markers = (marker for fixture, marker in _MARKERS_BY_FIXTURE.items() if fixture in item.fixturenames)
        item.add_marker(next(markers, "unit"))


def pytest_terminal_summary(terminalreporter):
    skipped = [
        report for report in terminalreporter.stats.get("skipped", []) if "EXPLORER_CORPUS" in str(report.longrepr)
    ]
    if skipped:
        terminalreporter.write_line(f"{len(skipped)} corpus tests were skipped because EXPLORER_CORPUS is not set.")


@pytest.fixture(scope="session")
def server():
    """Set the environment variables that select the test server as a team server, on which users are isolated."""
    with (
        run_temporary_server() as variables,
        patch.dict(os.environ, variables),
        closing(open_connection()) as connection,
    ):
        variables |= {
            "EXPLORER_NEO4J_URI": connection.uri,
            "NEO4J_USERNAME": connection.user,
            "NEO4J_PASSWORD": connection.password,
            "NEO4J_DATABASE": connection.database,
            "EXPLORER_USER": create_user_name(),
            "EXPLORER_DIALECTS": "",
        }
        os.environ.update(variables)
        yield variables


@pytest.fixture(scope="module")
def graph(server):
    """A connection as a user of this test module's own, so that program names do not depend on other modules."""
    with connect_as_new_user() as connected:
        yield connected


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text, dedented and without its leading newline, to a new file."""

    def write_text(text, name=None):
        path = tmp_path / (name or f"{secrets.token_hex(4)}.mlir")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).removeprefix("\n").encode())
        return path

    return write_text


@pytest.fixture
def load_text(graph, write_file):
    """Return a function that loads text through the real loader and returns its program."""
    return lambda text, name=None: graph.load(write_file(text, name))


@dataclass
class CommandResult:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(graph, capsys):
    """Return a function that runs a command in this process."""

    def run_in_process(*arguments, stdin=b""):
        with patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin))):
            status = run_command([str(argument) for argument in arguments])
        return CommandResult(status, *capsys.readouterr())

    return run_in_process


@pytest.fixture(scope="session")
def corpus():
    """Return the directory of real compiler output with known results, which is not part of the repository."""
    if not (directory := os.environ.get("EXPLORER_CORPUS")):
        pytest.skip("EXPLORER_CORPUS is not set")
    return Path(directory).resolve()
