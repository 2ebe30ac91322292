"""`history` and `diff`."""

from typing import Annotated

import typer

from explorer.cli.options import FormatOption, ParamOption, ProgramArgument, parse_assignments
from explorer.cli.session import open_graph, open_program, resolve_program
from explorer.core.streams import print_diagnostic
from explorer.output.diff import flatten_diff, print_diff
from explorer.output.exit_status import ExitStatus
from explorer.output.history import print_history
from explorer.output.tabular import Format, print_rows


def show_history(
    program: ProgramArgument,
    op: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Count the ops with this name.")] = None,
    type_glob: Annotated[
        str | None, typer.Option("--type", metavar="GLOB", help="Count the values of this type or element type.")
    ] = None,
    rule: Annotated[
        str | None, typer.Option(metavar="ID", help="Count the findings of this rule or rule file.")
    ] = None,
    query: Annotated[
        str | None, typer.Option(metavar="CYPHER", help="Count the nodes in this query's first column.")
    ] = None,
    param: ParamOption = None,
    function: Annotated[str | None, typer.Option(help="Count in this function only.")] = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Show which passes added and removed ops, types, findings or query matches."""
    with open_program(program) as loaded_program:
        history = loaded_program.history(
            op=op, type=type_glob, rule=rule, query=query, parameters=parse_assignments(param), function=function
        )
    if output_format == Format.TABLE:
        print_history(history)
    else:
        print_rows(history.changes, output_format)
    for note in history.notes:
        print_diagnostic(f"note: {note}")


def show_diff(
    old_name: Annotated[str, typer.Argument(metavar="A", help="A program's name or path.")],
    new_name: Annotated[
        str | None, typer.Argument(metavar="[B]", help="A second program. Without it, dumps of A are compared.")
    ] = None,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="MODULE", help="INDEX, PASS, PASS#n or before:PASS. Repeat it to select old and new."),
    ] = None,
    ops: Annotated[bool, typer.Option(help="List the ops that changed.")] = True,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit with 1 if anything differs.")] = False,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Compare two programs, or two passes.

    Value names, locations and the order of constants are ignored. With one program and one --at, it shows the
    changes that the pass made.
    """
    modules: list[str | None] = [*at] if at else [None]
    if len(modules) > 2:
        raise typer.BadParameter(f"--at accepts at most 2 values; got {len(modules)}.", param_hint="--at")
    with open_graph() as graph:
        old_program = resolve_program(graph, old_name)
        if new_name is None and len(modules) == 1:
            diff = old_program.changes(at=modules[0])
        else:
            new_program = old_program if new_name is None else resolve_program(graph, new_name)
            diff = old_program.diff(new_program, at=modules[0], other_at=modules[-1])
    if output_format == Format.TABLE:
        if diff.before is not None and diff.after is not None:
            print_diagnostic(f"From module {diff.before} to module {diff.after}:")
        print_diff(diff, with_ops=ops)
    else:
        print_rows((row for row in flatten_diff(diff) if ops or row["kind"] != "op"), output_format)
    if diff and exit_code:
        raise typer.Exit(ExitStatus.FINDINGS)
