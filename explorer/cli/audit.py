"""`audit` and `rules`."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from explorer.cli.options import AtOption, FormatOption, ParamOption, parse_assignments
from explorer.cli.session import open_graph, resolve_program
from explorer.core.output_files import write_output
from explorer.core.streams import print_diagnostic, write_stdout
from explorer.output.audit.registry import AuditFormat
from explorer.output.exit_status import ExitStatus
from explorer.output.phrases import format_count
from explorer.output.source_lines import print_lines
from explorer.output.tabular import Format, print_rows

if TYPE_CHECKING:
    from explorer.api.audit import Audit
    from explorer.api.graph import Graph
    from explorer.api.program import Program

_FORMATS_BY_SUFFIX = {
    ".sarif": AuditFormat.SARIF,
    ".xml": AuditFormat.JUNIT,
    ".html": AuditFormat.HTML,
    ".json": AuditFormat.JSON,
    ".csv": AuditFormat.CSV,
    ".txt": AuditFormat.TABLE,
}


class FailureThreshold(StrEnum):
    NOTE = "note"
    WARNING = "warning"
    ERROR = "error"
    NEVER = "never"


def _declare_repeatable_option(name: str, metavar: str, help_text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=f"{help_text} Repeatable.")


def run_audit(
    programs: Annotated[list[str], typer.Argument(metavar="PROGRAM...", help="Names, files or directories.")],
    rules: Annotated[
        list[str] | None,
        _declare_repeatable_option(
            "--rules", "RULES", "A pack, an id or glob, a .cypher file, a directory, or `default`."
        ),
    ] = None,
    param: ParamOption = None,
    severity: Annotated[
        list[str] | None, _declare_repeatable_option("--severity", "RULE=LEVEL", "error, warning, note or off.")
    ] = None,
    baseline: Annotated[str | None, typer.Option(metavar="FILE", help="Accept the findings in this file.")] = None,
    write_baseline: Annotated[
        str | None, typer.Option(metavar="FILE", help="Record the findings and the budgets' counts, and pass.")
    ] = None,
    budget: Annotated[
        list[str] | None,
        _declare_repeatable_option(
            "--budget",
            "NAME[=N]",
            "The maximum count of an op or of a rule's findings; without N, the baseline's count.",
        ),
    ] = None,
    fail_on: Annotated[
        FailureThreshold | None, typer.Option(help="The lowest severity that fails. [default: warning]")
    ] = None,
    report_paths: Annotated[
        list[Path] | None,
        _declare_repeatable_option("--report", "FILE", "Also write a .sarif, .xml (JUnit), .html, .json or .csv file."),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The settings file, instead of the nearest explorer.toml.")
    ] = None,
    show_all: Annotated[bool, typer.Option("--all", "-a", help="List every finding, without a limit.")] = False,
    timeout: Annotated[float | None, typer.Option(min=0, help="Seconds for each rule; 0 for no limit.")] = None,
    at: AtOption = None,
    output_format: Annotated[
        AuditFormat, typer.Option("--format", "-f", help="The output format.")
    ] = AuditFormat.TABLE,
) -> None:
    """Run rules as a gate: by default, the built-in packs that apply to each program."""
    for path in report_paths or ():
        if path.suffix.lower() not in _FORMATS_BY_SUFFIX:
            message = f"expected a file name that ends in one of {', '.join(_FORMATS_BY_SUFFIX)}; got {path}."
            raise typer.BadParameter(message, param_hint="--report")
    rule_names = [name for value in rules or () for name in ([value] if Path(value).exists() else value.split(","))]
    budget_assignments = [value if "=" in value else f"{value}=baseline" for value in budget or ()]
    with open_graph() as graph:
        audit = graph.audit(
            [program for name in programs for program in _resolve_programs(graph, name)],
            *rule_names,
            at=at,
            parameters=parse_assignments(param),
            severity=parse_assignments(severity, "--severity"),
            budgets=parse_assignments(budget_assignments, "--budget"),
            baseline=baseline,
            write_baseline=write_baseline,
            fail_on=fail_on.value if fail_on else None,
            timeout=timeout,
            settings=config,
        )
    for path in report_paths or ():
        _write_report(audit, path)
    _print_audit(audit, output_format, show_all)
    if not audit.examined:
        print_diagnostic("error: nothing was examined, which is not a pass. Check the program, --rules and --at.")
        raise typer.Exit(ExitStatus.BAD_INPUT)
    if write_baseline:
        print_diagnostic(f"Wrote {format_count(len(audit.accepted), 'finding')} to {write_baseline}.")
    if not audit.ok:
        raise typer.Exit(ExitStatus.FINDINGS)


def show_rules(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RULES]...", help="Packs, ids, files or directories. A single rule is explained."),
    ] = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """List the rules that `audit` can run, or explain one."""
    from explorer.api.audit import rules
    from explorer.output.audit.rules import build_rule_row, explain_rule

    matching_rules = rules(*names or ())
    if output_format == Format.TABLE and len(matching_rules) == 1:
        print_lines(explain_rule(matching_rules[0]))
    else:
        print_rows(map(build_rule_row, matching_rules), output_format, ["id", "severity", "title"])


def _resolve_programs(graph: "Graph", name: str) -> Iterable["Program"]:
    return graph.load_all(name) if Path(name).is_dir() else [resolve_program(graph, name)]


def _write_report(audit: "Audit", path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    is_sarif = path.name.lower().endswith(".sarif.json")
    write_output(
        path, audit.report(AuditFormat.SARIF if is_sarif else _FORMATS_BY_SUFFIX[path.suffix.lower()]).encode()
    )


def _print_audit(audit: "Audit", output_format: AuditFormat, show_all: bool) -> None:
    from explorer.output.audit.text import format_summary, format_text

    if output_format == AuditFormat.TABLE:
        write_stdout(format_text(audit, show_all=show_all))
    else:
        write_stdout(audit.report(output_format).encode())
        print_diagnostic("\n".join(format_summary(audit)))
    for note in audit.notes:
        print_diagnostic(f"warning: {note}")
