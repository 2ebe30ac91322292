"""Scaling with input size: one function in three sizes, each ten times the previous one."""

import re
from pathlib import Path

from benchmarks.harness import Harness, Measurement


def run_benchmarks(harness: Harness) -> None:
    train40, train400 = (harness.prepare_input(f"large/train{layers}.stablehlo.mlir.xz") for layers in (40, 400))
    replicated = _replicate_main_body(train400, harness.scratch_directory)
    inputs = {"train40": train40, "train400": train400, "train400 ten times over": replicated}
    previous_name = ""
    previous_results: dict[str, Measurement] = {}
    for name, path in inputs.items():
        results = {
            "`load`": harness.time_load(path, run_count=1),
            "`slice --forward` of a whole function": harness.time_explorer(
                "slice", f"{path}:@main", "--forward", run_count=1
            ),
            "`audit`": harness.time_explorer("audit", path, exit_codes=(0, 1), run_count=1),
        }
        for label, result in results.items():
            harness.record_result(f"{label}, {name}", result, previous_name, previous_results.get(label))
        previous_name, previous_results = name, results
        harness.remove_programs(path)


def _replicate_main_body(model: Path, output_directory: Path) -> Path:
    """Write a copy of `model` whose `main` has its body ten times, with distinct SSA names. Return its path."""
    module_header, function_header, *lines = model.read_text().splitlines(keepends=True)
    return_index = next(index for index, line in enumerate(lines) if line.startswith("    return"))
    body = "".join(lines[:return_index])
    copies = [re.sub(r"%(?!arg)(?=\w)", f"%copy{index}_", body) for index in range(9)]
    path = output_directory / "replicated.mlir"
    path.write_text("".join([module_header, function_header, *copies, *lines]))
    return path
