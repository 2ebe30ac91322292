"""The distribution installs only `explorer`, so it works beside a user's own `loader.py` and `queries.py`."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from tests.support.paths import EXAMPLES, ROOT


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The wheel that is built from the source distribution."""
    output_directory = tmp_path_factory.mktemp("dist")
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", output_directory, ROOT]
    subprocess.run(command, check=True, capture_output=True)
    [path] = output_directory.glob("*.whl")
    with zipfile.ZipFile(path) as archive:
        yield archive


def test_wheel_contains_one_package_with_all_data_files(wheel):
    names = set(wheel.namelist())
    assert {name.partition("/")[0] for name in names if ".dist-info/" not in name} == {"explorer"}
    expected_names = {
        "explorer/" + path.relative_to(ROOT).as_posix().removeprefix("explorer/")
        for package in ("explorer", "loader", "queries")
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert expected_names - names == set()


def test_wheel_runs_beside_conflicting_modules(graph, wheel, tmp_path):
    wheel.extractall(site_directory := tmp_path / "site")
    for name in ("loader.py", "queries.py"):
        (tmp_path / name).write_text("raise ImportError('explorer imported the module of the user')")

    def run_python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site_directory)}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True, text=True).stdout

    script = "import explorer, inspect; print(inspect.getfile(explorer.connect), inspect.getfile(explorer.Answer))"
    assert [path.startswith(str(site_directory)) for path in run_python("-c", script).split()] == [True, True]
    steps = json.loads(run_python("-m", "explorer", "slice", f"{EXAMPLES / 'longest.ttir'}:46", "--format", "json"))
    assert [step["line"] for step in steps if step["kind"] == "op"] == [29, 30, 46]
