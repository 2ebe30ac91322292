"""`loops` and `calls`."""

from typing import Annotated

import typer

from explorer.cli.options import AtOption, FormatOption, GraphFormatOption, ProgramArgument
from explorer.cli.session import open_program
from explorer.core.streams import print_diagnostic
from explorer.output.control_flow import print_calls, print_loops
from explorer.output.tabular import Format, GraphFormat, print_rows


def show_loops(program: ProgramArgument, at: AtOption = None, output_format: FormatOption = Format.TABLE) -> None:
    """List structured and control-flow loops, recursion and dependence cycles."""
    with open_program(program) as loaded_program:
        loops = loaded_program.loops(at=at)
    if output_format == Format.TABLE:
        print_loops(loops)
    else:
        print_rows([*loops.structured, *loops.control_flow, *loops.recursion, *loops.dependence_cycles], output_format)


def show_calls(
    program: ProgramArgument,
    callers: Annotated[str | None, typer.Option(metavar="FUNCTION", help="Only the calls to this function.")] = None,
    callees: Annotated[str | None, typer.Option(metavar="FUNCTION", help="Only the calls in this function.")] = None,
    roots: Annotated[
        list[str] | None, typer.Option("--from", metavar="FUNCTION", help="List the functions that this one reaches.")
    ] = None,
    unreachable: Annotated[
        bool,
        typer.Option("--unreachable", help="List the functions unreachable from --from, or from the public functions."),
    ] = False,
    at: AtOption = None,
    output_format: GraphFormatOption = GraphFormat.TABLE,
) -> None:
    """Show the call graph."""
    lists_functions = bool(roots) or unreachable
    if lists_functions and (callers or callees):
        raise typer.BadParameter("--from and --unreachable cannot be combined with --callers or --callees.")
    with open_program(program) as loaded_program:
        functions = loaded_program.reachability(roots or (), at=at) if lists_functions else []
        functions = [function for function in functions if function.reachable is not unreachable]
        needs_edges = not lists_functions or output_format == GraphFormat.DOT
        edges = loaded_program.calls(callers_of=callers, callees_of=callees, at=at) if needs_edges else []
    if output_format == GraphFormat.DOT:
        from explorer.output.dot import print_call_graph

        function_ids = {function.id for function in functions}
        print_call_graph([edge for edge in edges if edge.caller_id in function_ids or not lists_functions])
    elif lists_functions and (functions or output_format != GraphFormat.TABLE):
        unknown = None if output_format == GraphFormat.JSON else "unknown"
        rows = [
            vars(function) | ({"reachable": unknown} if function.reachable is None else {}) for function in functions
        ]
        print_rows(rows, output_format, ["name", "line", "reachable"])
    elif output_format == GraphFormat.TABLE:
        print_calls(edges)
    else:
        print_rows(edges, output_format, ["caller", "callee", "kind", "count", "lines"])
    if output_format == GraphFormat.TABLE and not (functions or edges):
        no_calls = "There are no such calls." if callers or callees else "There are no calls."
        print_diagnostic("There are no such functions." if lists_functions else no_calls)
