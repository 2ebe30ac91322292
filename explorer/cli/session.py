"""Connecting for the duration of a command."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from explorer.core.streams import print_diagnostic
from explorer.output.progress_bar import display_progress

if TYPE_CHECKING:
    from explorer.api.graph import Graph
    from explorer.api.program import Program

_MAX_PRINTED_WARNINGS = 20


@contextmanager
def open_graph() -> Iterator["Graph"]:
    """Connect, with progress and warnings on standard error."""
    from explorer.api.graph import connect

    warning_count = 0

    def print_warning(message: str) -> None:
        nonlocal warning_count
        warning_count += 1
        if warning_count <= _MAX_PRINTED_WARNINGS:
            print_diagnostic(message)

    with display_progress() as progress, connect(progress=progress, warn=print_warning) as graph:
        yield graph
    if (omitted_count := warning_count - _MAX_PRINTED_WARNINGS) > 0:
        print_diagnostic(f"… and {omitted_count:,} more warnings. The affected ops have `unreadable: true`.")


def resolve_program(graph: "Graph", name: str) -> "Program":
    """Return the program for a PROGRAM argument, in which `-` is standard input."""
    return graph.load(sys.stdin.buffer) if name == "-" else graph.program(name)


@contextmanager
def open_program(name: str) -> Iterator["Program"]:
    with open_graph() as graph:
        yield resolve_program(graph, name)
