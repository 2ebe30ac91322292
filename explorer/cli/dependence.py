"""`slice` and `path`."""

from itertools import pairwise
from typing import Annotated

import typer

from explorer.cli.options import PLACE_HELP, AtOption, GraphFormatOption
from explorer.cli.session import open_graph
from explorer.core.streams import print_diagnostic
from explorer.output.dependence import print_path, print_slice
from explorer.output.exit_status import ExitStatus
from explorer.output.source_lines import print_lines
from explorer.output.tabular import GraphFormat, print_rows
from explorer.queries.node_selectors.parser import parse_selector

_MemoryOption = Annotated[bool, typer.Option(help="Follow dependences through stores, copies and views.")]
_NoAliasOption = Annotated[
    bool, typer.Option("--assume-noalias", help="Assume that the pointer arguments of a public function do not alias.")
]
_ControlOption = Annotated[bool, typer.Option(help="Follow control dependences on conditions and loop bounds.")]
_COLUMNS = ["name", "line", "kind", "function", "magic", "loc", "text"]


def show_slice(
    place: Annotated[str, typer.Argument(metavar="PLACE", help=PLACE_HELP)],
    forward: Annotated[bool, typer.Option("--forward", help="Show what depends on PLACE instead.")] = False,
    depth: Annotated[int | None, typer.Option(min=1, max=10**6, help="Follow at most this many edges.")] = None,
    stop_at: Annotated[
        list[str] | None, typer.Option(metavar="OP", help="Do not continue past these ops (globs).")
    ] = None,
    memory: _MemoryOption = True,
    control: _ControlOption = True,
    calls: Annotated[bool, typer.Option(help="Follow dependences into callees.")] = True,
    assume_noalias: _NoAliasOption = False,
    at: AtOption = None,
    output_format: GraphFormatOption = GraphFormat.TABLE,
) -> None:
    """Show what a value depends on, or what depends on it."""
    with open_graph() as graph:
        program, selector = graph.place(place)
        options = {"memory": memory, "control": control, "calls": calls, "links": output_format == GraphFormat.DOT}
        result = program.slice(
            selector,
            forward=forward,
            depth=depth,
            stop_at=stop_at or (),
            assume_noalias=assume_noalias,
            at=at,
            **options,
        )
    if output_format == GraphFormat.TABLE:
        print_slice(result.steps)
    elif output_format == GraphFormat.DOT:
        from explorer.output.dot import print_dependence_graph

        print_dependence_graph(result.steps, [(link.source, link.target, link.kind) for link in result.links or ()])
    else:
        print_rows(result.steps, output_format, _COLUMNS)
    for note in result.notes:
        print_diagnostic(f"note: {note}")


def show_path(
    source: Annotated[str, typer.Argument(metavar="FROM", help=PLACE_HELP)],
    target: Annotated[str, typer.Argument(metavar="TO", help="A place in the same program, whose name is optional.")],
    avoid: Annotated[
        list[str] | None, typer.Option(metavar="OP", help="Exclude paths through these ops (globs).")
    ] = None,
    memory: _MemoryOption = True,
    control: _ControlOption = True,
    assume_noalias: _NoAliasOption = False,
    at: AtOption = None,
    output_format: GraphFormatOption = GraphFormat.TABLE,
) -> None:
    """Report whether one value reaches another, and show a path.

    The answer is yes (exit status 0), no (1), or unknown (1) if the IR does not decide it.
    """
    with open_graph() as graph:
        program, source_selector = graph.place(source)
        is_bare_selector = (parsed := parse_selector(target)) is not None and parsed.loc is None
        target_program, target_selector = (program, target) if is_bare_selector else graph.place(target)
        if target_program.info.id != program.info.id:
            raise typer.BadParameter(
                f"FROM and TO must be in one program; got {program.label} and {target_program.label}."
            )
        result = program.path(
            source_selector,
            target_selector,
            avoid=avoid or (),
            memory=memory,
            control=control,
            assume_noalias=assume_noalias,
            at=at,
        )
    restrictions = [
        *(f"avoids {op}" for op in avoid or ()),
        *["leaves out memory"] * (not memory),
        *["leaves out control"] * (not control),
    ]
    qualifier = f" that {' and '.join(restrictions)}" if restrictions else ""
    summary = {
        "yes": f"Yes: {source} reaches {target}.",
        "no": f"No: there is no path from {source} to {target}{qualifier}.",
        "unknown": f"Unknown: {source} may reach {target}. {' '.join(result.doubts)}",
    }[result.answer]
    if output_format == GraphFormat.TABLE:
        print_lines([summary])
        print_path(result.steps)
    else:
        if result.answer != "yes":
            print_diagnostic(summary)
        if output_format == GraphFormat.DOT:
            from explorer.output.dot import print_dependence_graph

            edges = [
                ((previous.owner, previous.order), (step.owner, step.order), step.via or "")
                for previous, step in pairwise(result.steps)
            ]
            print_dependence_graph(result.steps, edges)
        else:
            columns = [*_COLUMNS, "via"]
            rows = [
                {"answer": result.answer} | {name: getattr(step, name) for name in columns} for step in result.steps
            ]
            print_rows(rows, output_format, ["answer", *columns])
    if result.answer != "yes":
        raise typer.Exit(ExitStatus.FINDINGS)
