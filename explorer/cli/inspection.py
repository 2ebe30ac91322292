"""`stats` and `show`."""

from typing import Annotated

import typer

from explorer.cli.options import PLACE_HELP, AtOption, FormatOption, ProgramArgument
from explorer.cli.session import open_graph, open_program
from explorer.output.source_lines import print_source
from explorer.output.tabular import Format, print_rows


def show_op_counts(
    program: ProgramArgument,
    function: Annotated[str | None, typer.Option(help="Count in this function only.")] = None,
    at: AtOption = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Count a program's ops by name."""
    with open_program(program) as loaded_program:
        print_rows(loaded_program.stats(at=at, function=function), output_format, ["name", "count"])


def show_source(
    place: Annotated[str, typer.Argument(metavar="PLACE", help=f"A whole PROGRAM, or {PLACE_HELP}")],
    context: Annotated[int, typer.Option("--context", "-C", min=0, help="Lines to show around an op.")] = 3,
    numbers: Annotated[bool, typer.Option(help="Number the lines.")] = True,
    at: AtOption = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Print stored source. The file need not exist any more."""
    with open_graph() as graph:
        is_whole_program = ":" not in place or graph.has_program(place)
        program, selector = (graph.program(place), None) if is_whole_program else graph.place(place)
        lines = program.show(selector, at=at, context=context)
    if output_format == Format.TABLE:
        print_source(lines, with_numbers=numbers)
    else:
        print_rows(lines, output_format)
