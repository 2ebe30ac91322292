"""`load`, `ls` and `rm`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from explorer.cli.options import FormatOption
from explorer.cli.session import open_graph, resolve_program
from explorer.core.errors import InputError
from explorer.core.streams import print_diagnostic
from explorer.output.exit_status import ExitStatus
from explorer.output.phrases import format_count
from explorer.output.source_lines import print_lines
from explorer.output.tabular import Format, print_rows

if TYPE_CHECKING:
    from explorer.api.program import Program
    from explorer.queries.programs.catalog import ModuleInfo


def load_programs(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, directories, or - for standard input.")],
    name: Annotated[
        str | None, typer.Option(help="Store it under this name, which later loads do not replace.")
    ] = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Load IR: files, pass logs or dump directories, optionally compressed."""
    if name is not None and len(paths) > 1:
        raise typer.BadParameter(f"--name requires exactly one path; got {len(paths)}.", param_hint="--name")
    errors: list[InputError] = []

    def report_error(error: InputError) -> None:
        print_diagnostic(str(error))
        errors.append(error)

    sources = [sys.stdin.buffer if path == "-" else path for path in paths]
    rows = []
    with open_graph() as graph:
        programs = graph.load_all(*sources, on_error=report_error) if name is None else [graph.load(sources[0], name)]
        for program in programs:
            rows.append(_build_program_row(program) | {"outcome": program.outcome})
            if output_format == Format.TABLE:
                print_lines([_format_load_summary(program)])
    if output_format != Format.TABLE:
        print_rows(rows, output_format)
    if errors:
        raise typer.Exit(ExitStatus.BAD_INPUT)


def list_programs(
    program: Annotated[str | None, typer.Argument(metavar="[PROGRAM]", help="List its passes or chunks.")] = None,
    show_all: Annotated[bool, typer.Option("--all", "-a", help="Also list the passes that changed nothing.")] = False,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """List the loaded programs, or one program's modules."""
    with open_graph() as graph:
        if program is not None:
            _print_modules(resolve_program(graph, program), show_all, output_format)
        elif (programs := graph.programs()) or output_format != Format.TABLE:
            print_rows(map(_build_program_row, programs), output_format)
        else:
            print_diagnostic("Nothing is loaded yet. Try: explorer load FILE")


def remove_programs(
    programs: Annotated[list[str], typer.Argument(metavar="PROGRAM...", help="Names or paths.")],
) -> None:
    """Remove programs from the database. Their files are not deleted."""
    with open_graph() as graph:
        for name in programs:
            print_lines([f"Removed {graph.remove(name).label}"])


def _format_load_summary(program: "Program") -> str:
    info = program.info
    if program.outcome == "unchanged":
        return f"{program.label} is already loaded, and has not changed."
    counts = [
        format_count(info.functions, "function version" if info.pipeline else "function"),
        format_count(info.ops, "op"),
    ]
    if info.pipeline or info.modules > 1:
        counts.insert(0, format_count(info.modules, "dump" if info.pipeline else "module"))
    return f"{program.outcome.capitalize()} {program.label}: {', '.join(counts)} ({program.seconds:.1f} s)"


def _build_program_row(program: "Program") -> dict[str, object]:
    info = program.info
    counts = {"modules": info.modules, "functions": info.functions, "ops": info.ops}
    load_time = info.loaded.astimezone().strftime("%Y-%m-%d %H:%M")
    return {"name": program.label, "ir": info.ir, **counts, "loaded": load_time, "path": info.path}


def _print_modules(program: "Program", show_all: bool, output_format: Format) -> None:
    modules = program.modules()
    if not program.info.pipeline:
        columns = ["index", "file", "line", "end_line"]
        print_rows([{column: getattr(module, column) for column in columns} for module in modules], output_format)
        return
    displayed = [module for module in modules if show_all or module.changed or module.failed]
    columns = ["index", "when", "pass", *(["changed"] if show_all else [])]
    if len({module.file for module in modules}) > 1:
        columns.append("file")
    for column in ("failed", "target", "side", "line"):
        if any(getattr(module, column) for module in displayed):
            columns.append(column)
    print_rows(map(_build_dump_row, displayed), output_format, columns)
    if hidden_count := len(modules) - len(displayed):
        print_diagnostic(f"{format_count(hidden_count, 'dump')} changed nothing; --all lists them too.")


def _build_dump_row(module: "ModuleInfo") -> dict[str, object]:
    fields = vars(module) | {"side": module.side or None, "failed": module.failed or None}
    return {name.removesuffix("_"): value for name, value in fields.items() if name not in ("element_id", "position")}
