"""Loading MLIR."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from benchmarks.harness import SMALL_KERNEL, Harness, Measurement
from explorer.server.connection import open_connection


def run_benchmarks(harness: Harness) -> None:
    kernel, model = harness.prepare_input(SMALL_KERNEL), harness.prepare_input("large/train400.stablehlo.mlir.xz")
    model_load = harness.time_load(model)
    import_baseline = harness.time_command(sys.executable, "-c", "import neo4j, typer")
    result = harness.time_explorer("stats", kernel, setup=lambda: harness.remove_programs(kernel))
    harness.record_result("A 200-line kernel, from file to `stats`", result, "`import neo4j, typer`", import_baseline)
    _benchmark_directory_load(harness)
    harness.remove_programs(model)
    unwind_baseline = _time_unwind_loader(harness, model)
    harness.record_result("`load` train400.stablehlo (12.6 MB)", model_load, "The usual route", unwind_baseline)
    _benchmark_reload(harness, model, model_load)


def _benchmark_reload(harness: Harness, model: Path, initial_load: Measurement) -> None:
    path = harness.scratch_directory / "modified.mlir"
    shutil.copyfile(model, path)

    def modify_file() -> None:
        harness.wait_for_deletions()
        path.write_text(path.read_text() + "\n")

    result = harness.time_explorer("load", path, setup=modify_file)
    harness.record_result("`load` it again after a change", result, "Afresh", initial_load)
    harness.remove_programs(path)


def _benchmark_directory_load(harness: Harness) -> None:
    """Load 150 different files. The baseline is the file of median size."""
    directory = harness.scratch_directory / "kernels"
    directory.mkdir()
    all_paths = harness.prepare_input("mlir").rglob("*")
    mlir_files = sorted(path for path in all_paths if path.suffix in (".mlir", ".ttir", ".ttgir"))
    small_files = [path for path in mlir_files if path.stat().st_size < 40_000][:150]
    copies = [shutil.copyfile(path, directory / f"{index}{path.suffix}") for index, path in enumerate(small_files)]
    copies.sort(key=lambda path: path.stat().st_size)
    result = harness.time_explorer("load", directory, setup=lambda: harness.remove_programs(*copies))
    total_megabytes = sum(path.stat().st_size for path in copies) / 1e6
    harness.remove_programs(*copies)
    label = f"`load` a directory of {len(copies)} files ({total_megabytes:.1f} MB)"
    harness.record_result(label, result, "One of them", harness.time_load(copies[75]))


def _time_unwind_loader(harness: Harness, path: Path) -> Measurement:
    command = [harness.find_python("iree.compiler, neo4j"), str(Path(__file__).with_name("_unwind_loader.py"))]
    with closing(open_connection()) as connection:
        os.environ.update(NEO4J_URI=connection.uri, NEO4J_USERNAME=connection.user, NEO4J_PASSWORD=connection.password)

    def delete_nodes() -> None:
        subprocess.run([*command, "--clear"], check=True)

    result = harness.time_command(*command, path, setup=delete_nodes)
    delete_nodes()
    return result
