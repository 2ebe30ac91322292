"""The benchmark harness: input files, process timing and the result table.

Each topic is a module with `run_benchmarks(harness)`, which calls `harness.record_result` for each table row.
"""

import lzma
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

EXPLORER_COMMAND = (sys.executable, "-m", "explorer")
SMALL_KERNEL = "mlir/made/triton/flash_varlen_fwd_kernel.ttgir"


class MissingPrerequisiteError(Exception):
    """A tool or an input file that a benchmark needs is missing."""


@dataclass(frozen=True)
class Measurement:
    """Wall-clock time and peak resident memory. `peak_megabytes` is 0 if memory was not measured."""

    seconds: float
    peak_megabytes: float = 0


@dataclass
class Harness:
    """The settings and results of one benchmark run. `peer_directories` are searched for other tools."""

    corpus_directory: Path
    scratch_directory: Path
    peer_directories: Sequence[Path] = ()
    run_count: int = 3
    rows: list[list[str]] = field(default_factory=list)

    def prepare_input(self, name: str) -> Path:
        """Return the path of a corpus input, decompressing an .xz file so that every tool reads the same text."""
        path = self.corpus_directory / name
        if not path.exists():
            raise MissingPrerequisiteError(f"{path} is missing")
        if path.suffix != ".xz":
            return path
        decompressed_path = self.scratch_directory / path.stem
        if not decompressed_path.exists():
            decompressed_path.write_bytes(lzma.decompress(path.read_bytes()))
        return decompressed_path

    def find_executable(self, *names: str) -> str:
        """Return the first of `names` in the peer directories or, failing that, on PATH."""
        for search_path in [*map(str, self.peer_directories), None]:
            for name in names:
                if executable := shutil.which(name, path=search_path):
                    return executable
        raise MissingPrerequisiteError(f"{names[0]} is not installed")

    def find_python(self, modules: str) -> str:
        """Return a peer directory's interpreter, or the current one, that can run `import <modules>`."""
        peer_interpreters = [shutil.which("python", path=directory) for directory in self.peer_directories]
        for python in filter(None, [*peer_interpreters, sys.executable]):
            if not subprocess.run([python, "-c", f"import {modules}"], capture_output=True, check=False).returncode:
                return python
        raise MissingPrerequisiteError(f"no Python interpreter can import {modules}")

    def time_command(
        self,
        *command: object,
        setup: Callable[[], object] | None = None,
        run_count: int | None = None,
        exit_codes: Sequence[int] = (0,),
    ) -> Measurement:
        """Return the median time and the peak memory of `command`. The time excludes one warm-up run.

        `setup` is called before every run. An exit code that is not in `exit_codes` raises RuntimeError.
        """
        samples = []
        for _ in range(1 + (run_count or self.run_count)):
            if setup:
                setup()
            samples.append(_measure_process([str(argument) for argument in command], exit_codes))
        median_seconds = statistics.median(sample.seconds for sample in samples[1:])
        return Measurement(median_seconds, max(sample.peak_megabytes for sample in samples))

    def time_explorer(self, *arguments: object, **options) -> Measurement:
        """Call `time_command` on an explorer command."""
        return self.time_command(*EXPLORER_COMMAND, *arguments, **options)

    def run_explorer(self, *arguments: object) -> Measurement:
        """Run an explorer command exactly once, without a warm-up run."""
        return _measure_process([*EXPLORER_COMMAND, *map(str, arguments)], exit_codes=(0,))

    def time_load(self, path: Path, after_removal: Callable[[], object] = lambda: None, **options) -> Measurement:
        """Time loading `path`, removing its program before every run. The program remains loaded afterward."""

        def remove_program() -> None:
            self.remove_programs(path)
            after_removal()

        return self.time_explorer("load", path, setup=remove_program, **options)

    def remove_programs(self, *paths: Path) -> None:
        """Remove the programs that are loaded from `paths`, if any, and wait until their nodes are deleted."""
        _measure_process([*EXPLORER_COMMAND, "rm", *map(str, paths)], exit_codes=(0, 2))
        self.wait_for_deletions()

    def wait_for_deletions(self) -> None:
        # A query without --in waits for the background deletion.
        self.run_explorer("query", "RETURN 1")

    def record_result(
        self, label: str, result: Measurement, baseline_label: str = "", baseline: Measurement | None = None
    ) -> None:
        """Append a table row and print it. The last column is the time of `baseline` divided by that of `result`."""
        baseline_columns = ["", "", ""]
        if baseline:
            baseline_columns = [baseline_label, f"{baseline.seconds:.3g}", f"{baseline.seconds / result.seconds:.3g}"]
        memory_column = f"{result.peak_megabytes:.0f}" if result.peak_megabytes else ""
        self.rows.append([label, f"{result.seconds:.3g}", memory_column, *baseline_columns])
        print(" | ".join(self.rows[-1]), file=sys.stderr)


def _measure_process(command: list[str], exit_codes: Sequence[int]) -> Measurement:
    with tempfile.TemporaryFile() as stderr_file:
        start_time = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr_file)
        peak_megabytes = ThreadPoolExecutor(1).submit(_poll_peak_megabytes, psutil.Process(process.pid))
        exit_code, seconds = process.wait(), time.perf_counter() - start_time
        if exit_code not in exit_codes:
            stderr_file.seek(0)
            stderr = stderr_file.read().decode(errors="replace")
            raise RuntimeError(f"{' '.join(command)} exited with {exit_code}:\n{stderr}")
    return Measurement(seconds, peak_megabytes.result())


def _poll_peak_megabytes(process: psutil.Process) -> float:
    """Sample the resident set size of `process` until it exits, and return the maximum."""
    peak_bytes = 0
    with suppress(psutil.Error):
        while True:
            peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(0.05)
    return peak_bytes / 2**20
