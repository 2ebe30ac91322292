"""`analyze NAME`: one subcommand for each registered analysis, created when it is requested."""

import re
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from explorer.cli.options import AtOption, FormatOption, ProgramArgument
from explorer.cli.session import open_program
from explorer.core.errors import AnalysisFailed
from explorer.core.output_files import STANDARD_OUTPUT
from explorer.core.streams import print_diagnostic
from explorer.output.exit_status import ExitStatus
from explorer.output.tabular import Format, print_rows

_SIZE_ASSIGNMENT = re.compile(r"\s*([^=\s]+)\s*=\s*([0-9]{1,18})\s*")

_ApplyOption = Annotated[
    str | None,
    typer.Option(
        "--apply",
        metavar="OUT",
        help="Write the IR as the pass would transform it. With -, it goes to standard output instead of the report.",
    ),
]


class _AtomicCheck(StrEnum):
    PRE = "pre"
    POST = "post"


def _run_read_only_analysis(
    context: typer.Context, program: ProgramArgument, at: AtOption = None, output_format: FormatOption = Format.TABLE
) -> None:
    _run_analysis(context, program, at, output_format)


def _run_rewriting_analysis(
    context: typer.Context,
    program: ProgramArgument,
    output_path: _ApplyOption = None,
    at: AtOption = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    _run_analysis(context, program, at, output_format, output_path)


def _run_counting_analysis(
    context: typer.Context,
    program: ProgramArgument,
    size: Annotated[
        list[str] | None,
        typer.Option("--size", metavar="NAME=N", help="A dynamic size's value, for the true count. Repeatable."),
    ] = None,
    top: Annotated[int, typer.Option(min=0, help="The number of functions in a table; 0 for all.")] = 30,
    at: AtOption = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    sizes = {}
    for assignment in _split_commas(size):
        if not (match := _SIZE_ASSIGNMENT.fullmatch(assignment)):
            message = f"expected a name and a non-negative integer, as in n=128; got {assignment!r}."
            raise typer.BadParameter(message, param_hint="--size")
        sizes[match[1]] = int(match[2])
    _run_analysis(context, program, at, output_format, report_options={"max_functions": top or None}, sizes=sizes)


def _run_kernel_fallback(
    context: typer.Context,
    program: ProgramArgument,
    names: Annotated[
        list[str] | None,
        typer.Option("--names", "--name", metavar="A,B", help="Kernel names that replace upstream's list. Repeatable."),
    ] = None,
    output_path: _ApplyOption = None,
    at: AtOption = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    kernel_names = [name.strip().removeprefix("@") for name in _split_commas(names)]
    options: dict[str, Any] = {"names": kernel_names} if names else {}
    _run_analysis(context, program, at, output_format, output_path, **options)


def _run_process_atomic(
    context: typer.Context,
    program: ProgramArgument,
    check: Annotated[_AtomicCheck | None, typer.Option(help="Run this check regardless of the dump's stage.")] = None,
    at: AtOption = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    _run_analysis(context, program, at, output_format, check=check)


# Only an analysis with options of its own needs an entry.
_COMMAND_FUNCTIONS: dict[str, Callable[..., None]] = {
    "anchor": _run_counting_analysis,
    "flops": _run_counting_analysis,
    "kernel-fallback": _run_kernel_fallback,
    "process-atomic": _run_process_atomic,
}


def _split_commas(values: list[str] | None) -> list[str]:
    return [item for value in values or () for item in value.split(",")]


def _run_analysis(
    context: typer.Context,
    program_name: str,
    at: str | None,
    output_format: Format,
    output_path: str | None = None,
    report_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> None:
    """Run the analysis that the subcommand names, print its report, and exit with the report's status."""
    from explorer.analyses.registry import get_analysis
    from explorer.output.report import print_report

    spec = get_analysis(context.command.name or "")
    with open_program(program_name) as program:
        try:
            if output_path is None:
                results = program.analyze(spec.name, at=at, **options)
            else:
                results = program.apply(spec.name, output_path, at=at, **options)
        except AnalysisFailed as failure:
            results = failure.results
    report = spec.build_report(results, **report_options or {})
    if output_path != STANDARD_OUTPUT:
        if output_format == Format.JSON:
            print_rows(results, output_format)
        elif output_format == Format.CSV:
            print_rows(report.csv_rows, output_format, report.csv_columns)
        else:
            print_report(report)
    for diagnostic in report.diagnostics:
        location = f"{program.name}, module {diagnostic.module}" if program.info.modules > 1 else program.name
        print_diagnostic(f"{location}: {diagnostic.severity}: {diagnostic.message}")
    if output_path is not None and report.errors:
        print_diagnostic("Nothing was written.")
    elif output_path not in (None, STANDARD_OUTPUT):
        print_diagnostic(f"Wrote {output_path}")
    raise typer.Exit(ExitStatus.FINDINGS if report.errors else report.status)


class _AnalysisGroup(TyperGroup):
    """Imports an analysis only when its subcommand is run or listed, to keep the start-up of other commands short."""

    def list_commands(self, ctx: Any) -> list[str]:
        from explorer.analyses.registry import list_analysis_names

        return list_analysis_names()

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        from explorer.analyses.registry import get_analysis, list_analysis_names

        if cmd_name not in (names := list_analysis_names()):
            # Typer suggests a similar name from these keys.
            self.commands = dict.fromkeys(names, self)
            return None
        spec = get_analysis(cmd_name)
        default_function = _run_rewriting_analysis if spec.rewrite else _run_read_only_analysis
        subcommand = typer.Typer(add_completion=False, rich_markup_mode=None)
        subcommand.command(spec.name, help=spec.description)(_COMMAND_FUNCTIONS.get(spec.name, default_function))
        return typer.main.get_command(subcommand)


app = typer.Typer(
    cls=_AnalysisGroup, help="Report what a compiler's own analysis would decide, and why.", no_args_is_help=True
)
