"""The digest that invalidates stored programs when the loader changes."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.paths import ROOT

# Prints the files among its arguments whose modification leaves the digest unchanged.
MUTATION_SCRIPT = """
import json, sys
from pathlib import Path
from explorer.loader import inputs

assert Path(inputs.__file__).resolve().is_relative_to(Path.cwd())
uncovered_paths, digest = [], inputs.compute_loader_digest()
for path in sys.argv[1:]:
    with open(path, "a") as stream:
        stream.write(" ")
    inputs.compute_loader_digest.cache_clear()
    previous_digest, digest = digest, inputs.compute_loader_digest()
    if digest == previous_digest:
        uncovered_paths.append(path)
print(json.dumps(uncovered_paths))
"""


@pytest.mark.parametrize("is_checkout", [True, False], ids=["symbolic-link", "installed"])
def test_loader_digest_covers_all_code_and_data_files(tmp_path, is_checkout):
    ignore_patterns = shutil.ignore_patterns("__pycache__", "web", "queries")
    shutil.copytree(ROOT / "explorer", tmp_path / "explorer", symlinks=is_checkout, ignore=ignore_patterns)
    loader_directory = tmp_path / ("loader" if is_checkout else "explorer/loader")
    if is_checkout:
        shutil.copytree(ROOT / "loader", loader_directory, ignore=ignore_patterns)
    covered_paths = []
    for directory in (loader_directory, tmp_path / "explorer/core"):
        (directory / "a/b/c").mkdir(parents=True)
        for suffix in (".py", ".toml", ".cypher"):
            (directory / f"a/b/c/nested{suffix}").touch()
            covered_paths += directory.rglob(f"*{suffix}")
    unrelated_paths = [str(tmp_path / "explorer/__main__.py"), str(loader_directory / "py.typed")]
    command = [sys.executable, "-c", MUTATION_SCRIPT, *covered_paths, *unrelated_paths]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path)) == unrelated_paths
