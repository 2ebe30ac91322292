"""A private managed server and working directory. Program names depend on what else a database holds."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

import neo4j

from tests.compatibility.snapshots import FIXTURE_DIRECTORY

EXAMPLE_DIRECTORY = Path(__file__).parents[2] / "examples"
UNSET_VARIABLES = ["EXPLORER_NEO4J_URI", "EXPLORER_IDLE_MINUTES", "EXPLORER_DIALECTS", "EXPLORER_USER"]
UNSET_VARIABLES += ["EXPLORER_DEBUG", "NEO4J_USERNAME", "NEO4J_PASSWORD", "NEO4J_DATABASE"]


@contextmanager
def create_workspace():
    """Yield a temporary directory with copies of the inputs. Stop its server on exit."""
    with tempfile.TemporaryDirectory(prefix="explorer-compatibility-", ignore_cleanup_errors=True) as name:
        workspace = Path(name).resolve()
        shutil.copytree(EXAMPLE_DIRECTORY, workspace / "examples")
        shutil.copytree(FIXTURE_DIRECTORY / "inputs", workspace / "inputs")
        for baseline_path in FIXTURE_DIRECTORY.glob("baseline.json"):
            shutil.copy(baseline_path, workspace)
        # The search for a settings file ends at a repository root.
        (workspace / ".git").mkdir()
        try:
            yield workspace
        finally:
            environment = os.environ | _get_variables(workspace)
            command = [sys.executable, "-m", "explorer", "server", "stop"]
            subprocess.run(command, env=environment, check=True, capture_output=True)


@contextmanager
def enter_workspace(workspace):
    with patch.dict(os.environ, _get_variables(workspace)), chdir(workspace):
        yield


def _get_variables(workspace):
    return dict.fromkeys(UNSET_VARIABLES, "") | {"EXPLORER_HOME": str(workspace / "home")}


def get_server_variables(cli):
    return dict(assignment.split("=", 1) for assignment in shlex.split(cli("server", "env").out))


@contextmanager
def open_session(cli):
    """Yield a driver session with write access to the workspace's server."""
    variables = get_server_variables(cli)
    credentials = variables["NEO4J_USERNAME"], variables["NEO4J_PASSWORD"]
    with (
        neo4j.GraphDatabase.driver(
            variables["NEO4J_URI"], auth=credentials, notifications_min_severity="OFF"
        ) as driver,
        driver.session(database=variables["NEO4J_DATABASE"]) as session,
    ):
        yield session
