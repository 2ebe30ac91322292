"""`analyze process-atomic`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from operator import attrgetter

from explorer.analyses.spec import AnalysisSpec
from explorer.output.exit_status import ExitStatus
from explorer.output.phrases import format_count
from explorer.output.report import Link, Report, TextLine
from explorer.queries.analyses.process_atomic.analysis import ProcessAtomicResult, analyze_process_atomic
from explorer.queries.analyses.process_atomic.findings import ProcessAtomicFinding

_CSV_COLUMNS = ("module", "check", "ok", "rule", "function", "op", "opcode", "tensor", "loc", "message", "error")


def build_report(results: Sequence[ProcessAtomicResult]) -> Report:
    """The CSV output has a row for each finding, and one for each module that has none."""
    csv_rows = (
        {"module": result.module, "check": result.check, "ok": result.ok, "error": result.error} | finding
        for result in results
        for finding in [asdict(finding) for finding in result.findings] or [{}]
    )
    if all(result.ok for result in results):
        status = ExitStatus.SUCCESS
    else:
        status = ExitStatus.FINDINGS if any(result.findings for result in results) else ExitStatus.BAD_INPUT
    lines = [line for result in results for line in _build_section(result)]
    return Report(lines, csv_rows=csv_rows, csv_columns=_CSV_COLUMNS, status=status)


def _build_section(result: ProcessAtomicResult) -> Iterator[TextLine]:
    yield TextLine(_format_headline(result), is_heading=True)
    if result.note:
        yield TextLine(f"  {result.note}")
    for function, findings in groupby(result.findings, attrgetter("function")):
        yield TextLine(f"  @{function}", Link(result.module, f"@{function}"))
        for finding in findings:
            yield from _format_finding(result.module, finding)


def _format_headline(result: ProcessAtomicResult) -> str:
    dump = f"{result.when} {result.pass_}" if result.pass_ else f"on {result.file}"
    if result.check is None:
        return f"Not checked {dump}: {result.error}"
    outcome = "passed" if result.ok else f"failed, with {format_count(len(result.findings), 'finding')}"
    examined = f"{format_count(result.ops, 'op')} in {format_count(len(result.functions), 'function')}"
    return f"{result.check.capitalize()}-check {dump}: {outcome} ({examined})"


def _format_finding(module: int, finding: ProcessAtomicFinding) -> Iterator[TextLine]:
    def link_node(magic: int | None) -> Link:
        return Link(module, f"@{finding.function}" + ("" if magic is None else f":#{magic}"))

    location = f"{finding.loc}: " if finding.loc else ""
    link = link_node(finding.tensor if finding.op is None else finding.op)
    yield TextLine(f"    {location}rule {finding.rule}: {finding.message}", link)
    for step in finding.cycle or ():
        subgraph = "" if step.subgraph is None else f" in subgraph {step.subgraph}"
        comment = f"  // {step.loc}" if step.loc else ""
        text = f"      {step.opcode} {step.op}{subgraph} reads tensor {step.tensor}{comment}"
        yield TextLine(text, link_node(step.op))


SPEC = AnalysisSpec(
    name="process-atomic",
    description=(
        "Run PyPTO's checks around ProcessAtomic (SplitK), and report every failure.\n\n"
        "Without --at, a directory is checked before and after the pass. Exit status 2 means that no check applies."
    ),
    irs=frozenset({"tile"}),
    run=analyze_process_atomic,
    build_report=build_report,
)
