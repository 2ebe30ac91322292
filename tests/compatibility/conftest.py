"""These tests compare behavior with snapshots of release 0.1.0, through public interfaces only.

A failure is a breaking change: fix the product, not the test or its snapshot. Additions and reworded prose pass.
"""

import pytest

import explorer
from tests.compatibility.environment import create_workspace, enter_workspace


@pytest.fixture(scope="session")
def workspace_directory():
    with create_workspace() as directory:
        yield directory


@pytest.fixture
def workspace(workspace_directory):
    """Make the private server and working directory current, also for the `cli` fixture."""
    with enter_workspace(workspace_directory):
        yield workspace_directory


@pytest.fixture
def private_graph(workspace):
    with explorer.connect(warn=lambda message: None) as connection:
        yield connection
