"""Run the benchmarks on one temporary server, and print each result with its baseline."""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from tabulate import tabulate

from benchmarks.harness import Harness, MissingPrerequisiteError
from tests.support.servers import run_temporary_server

# Module names, in execution order. `full_database` is last because it leaves the corpus loaded.
TOPICS = (
    "loading",
    "queries",
    "dependence",
    "pipelines",
    "tile",
    "tir",
    "audits",
    "web",
    "analyses",
    "scaling",
    "startup",
    "full_database",
)


def main(
    corpus: Annotated[Path, typer.Option(envvar="EXPLORER_CORPUS", help="The directory of input files.")],
    topics: Annotated[list[str] | None, typer.Argument(help=f"Any of: {', '.join(TOPICS)}.")] = None,
    peer: Annotated[list[Path] | None, typer.Option(help="A directory of other tools, such as a venv's bin.")] = None,
    runs: Annotated[int, typer.Option(min=1, help="Timed runs for each result.")] = 3,
) -> None:
    if unknown_topics := set(topics or ()) - set(TOPICS):
        raise typer.BadParameter(f"unknown topic {min(unknown_topics)!r}. Expected any of: {', '.join(TOPICS)}.")
    with tempfile.TemporaryDirectory() as scratch_directory, run_temporary_server() as variables:
        os.environ.update(variables)
        # Allow bytecode caching, because an installed package has compiled bytecode.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        harness = Harness(corpus, Path(scratch_directory), peer or (), runs)
        for topic in topics or TOPICS:
            try:
                import_module(f"benchmarks.{topic}").run_benchmarks(harness)
            except MissingPrerequisiteError as error:
                print(f"Skipping the remaining {topic} benchmarks: {error}.", file=sys.stderr)
    headers = ["What", "Seconds", "MB", "Other tool or reference", "Seconds", "Ratio"]
    print(tabulate(harness.rows, headers, tablefmt="github", disable_numparse=True))


typer.run(main)
