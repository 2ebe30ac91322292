"""Fixtures for the server tests, which stop and kill servers and therefore start separate managed servers."""

import os
import socket
from collections.abc import Iterator
from pathlib import Path

import pytest

from explorer.core.progress import ignore_progress
from explorer.server import lifecycle
from explorer.server.home_directory import HomeDirectory
from explorer.server.jars import fetch_jars, get_jar_directory, read_pinned_jars
from tests.support.servers import build_isolated_environment, run_managed_server

# The name has a space, a non-ASCII character and, where it is allowed, a colon.
HOME_NAME = "my gräph" if os.name == "nt" else "my gräph:1"


@pytest.fixture(scope="session")
def downloaded_jars() -> Path:
    fetch_jars(read_pinned_jars(), get_jar_directory(), ignore_progress)
    return get_jar_directory()


@pytest.fixture(scope="session")
def shared_managed_server(tmp_path_factory) -> Iterator[dict[str, str]]:
    with run_managed_server(tmp_path_factory.mktemp("server") / HOME_NAME) as variables:
        yield variables


@pytest.fixture
def running_home(shared_managed_server, monkeypatch) -> HomeDirectory:
    """The home directory of a running server that is shared between tests."""
    return _apply_environment(shared_managed_server, monkeypatch)


@pytest.fixture
def new_home(tmp_path, monkeypatch) -> Iterator[HomeDirectory]:
    """A home directory that does not exist yet."""
    home_directory = _apply_environment(build_isolated_environment(tmp_path / HOME_NAME), monkeypatch)
    yield home_directory
    lifecycle.stop_server(home_directory)


@pytest.fixture
def closed_port() -> Iterator[int]:
    """A port that this process has bound, but does not listen on."""
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        yield bound_socket.getsockname()[1]


def _apply_environment(variables: dict[str, str], monkeypatch: pytest.MonkeyPatch) -> HomeDirectory:
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return HomeDirectory.from_environment()
