"""`query`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from explorer.cli.options import AtOption, FormatOption, ParamOption, parse_assignments
from explorer.cli.session import open_graph, resolve_program
from explorer.core.streams import print_diagnostic
from explorer.output.source_lines import print_lines
from explorer.output.tabular import Format


def run_query(
    cypher: Annotated[str | None, typer.Argument(metavar="[CYPHER]", help="The query.")] = None,
    file: Annotated[str | None, typer.Option(help="Read the query from this file, or - for standard input.")] = None,
    param: ParamOption = None,
    program: Annotated[str | None, typer.Option("--in", metavar="PROGRAM", help="Match only in this program.")] = None,
    at: AtOption = None,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds until the query is stopped; 0 for no limit.")] = 60,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Run read-only Cypher. Returned nodes print as places."""
    from explorer.output.query_results import print_query_result

    if (cypher is None) == (file is None):
        raise typer.BadParameter("expected either a query or --file.")
    if at is not None and program is None:
        raise typer.BadParameter("--at selects a module of one program, so it needs --in.", param_hint="--at")
    text = cypher if cypher is not None else _read_query_file(file or "")
    parameters = parse_assignments(param)
    with open_graph() as graph:
        if program is None:
            result = graph.query(text, parameters, timeout=timeout or None)
        else:
            result = resolve_program(graph, program).query(text, parameters, at=at, timeout=timeout or None)
    for warning in result.warnings:
        print_diagnostic(f"warning: {warning}")
    if result.plan and output_format == Format.TABLE:
        print_lines(result.plan.split("\n"))
    print_query_result(result, output_format)
    if not result and not result.plan and output_format == Format.TABLE:
        print_diagnostic("No rows.")


def _read_query_file(file: str) -> str:
    from explorer.core.files import InputFile

    return InputFile(file, file, sys.stdin.buffer.read() if file == "-" else Path(file)).text
