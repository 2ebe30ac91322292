"""`analyze dispatchability`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from explorer.analyses._formatting import create_link, format_omitted_steps, list_diagnostics
from explorer.analyses.spec import AnalysisSpec
from explorer.loader.source_map import SourceMap, SpanNotFoundError
from explorer.output.report import Link, Report, ReportBlock, ReportRow, ReportTable, TextLine
from explorer.queries.analyses.dispatchability.analysis import analyze_dispatchability
from explorer.queries.analyses.dispatchability.op_classes import FUNCTION_OPS
from explorer.queries.analyses.dispatchability.results import (
    Dispatchability,
    DispatchabilityCause,
    FunctionDispatchability,
)
from explorer.rewrite.edits import TextEdit, set_attributes

_TABLE_COLUMNS = ["module", "function", "dispatchable", "strict", "why"]
_CSV_COLUMNS = [*_TABLE_COLUMNS, "reason", "op", "decided_in", "line", "depth"]
_REASON_TEMPLATES = {
    "clean": "nothing stands in the way",
    "declaration": "declared at line {line}, without a body",
    "unknown-dialect": "{op} at line {line} is of a dialect that the rule doesn't know",
    "indirect-call": "{op} at line {line} is an indirect call",
    "not-fusable": "{op} at line {line} needs a dispatch of its own",
    "region": "{op} at line {line} has a region",
    "effects": "{op} at line {line} is not known to be free of effects",
    "unreadable": "the op at line {line} can't be read",
    "missing-callee": "{op} at line {line} names no function of the module",
    "cycle": "{op} at line {line} is on a cycle",
}


def build_report(results: Sequence[Dispatchability]) -> Report:
    columns = _TABLE_COLUMNS if len(results) > 1 else _TABLE_COLUMNS[1:]
    records, rows, diagnostics = [], [], []
    for result in results:
        diagnostics += list_diagnostics(result.module, result.note, result.message)
        for function in result.functions:
            records.append(record := _build_record(result.module, function))
            cells = ["undecided" if record[column] is None else record[column] for column in columns]
            rows.append(ReportRow(cells, create_link(result.module, function.line, function.name)))
    blocks: list[ReportBlock] = [ReportTable(columns, rows)] if rows else []
    blocks += (
        TextLine(f"Cycle in module {result.module}: {' -> '.join([*cycle, cycle[0]])}", Link(result.module))
        for result in results
        for cycle in result.cycles
    )
    return Report(blocks, csv_rows=records, csv_columns=_CSV_COLUMNS, diagnostics=diagnostics)


def _build_record(module: int, function: FunctionDispatchability) -> dict[str, Any]:
    cause = function.cause
    explanation = _format_cause(cause)
    if function.strict_cause and function.strict != function.dispatchable:
        if function.dispatchable:
            explanation = f"upstream stops at the call at line {function.call_line}"
        explanation += f"; strict: {_format_cause(function.strict_cause)}"
    return {
        "module": module,
        "function": function.name,
        "dispatchable": function.dispatchable,
        "strict": function.strict,
        "why": explanation,
        "reason": cause.reason,
        "op": cause.op,
        "decided_in": cause.function,
        "line": cause.line,
        "depth": cause.depth,
    }


def _format_cause(cause: DispatchabilityCause) -> str:
    reason = _REASON_TEMPLATES[cause.reason].format(op=cause.op, line=cause.line)
    callees = cause.chain[1:]
    if (omitted_count := cause.depth - len(callees)) > 0:
        callees = [*callees, *format_omitted_steps(omitted_count - 1), cause.function]
    return f"calls {' -> '.join(callees)}: {reason}" if callees else reason


def annotate_functions(result: Dispatchability, map_source: Callable[[], SourceMap]) -> Iterator[TextEdit]:
    """Yield the edits that set the `dispatchable` attribute on every top-level function."""
    if not result.functions:
        return
    source = map_source()
    ops = source.find_functions(FUNCTION_OPS, is_top_level=True)
    if [op.symbol for op in ops] != [function.name for function in result.functions]:
        raise SpanNotFoundError("every function")
    for op, function in zip(ops, result.functions, strict=True):
        yield from set_attributes(source, op, {"dispatchable": str(function.dispatchable).lower()})


SPEC = AnalysisSpec(
    name="dispatchability",
    description=(
        "Report which functions IREE could run inside a single dispatch, and why.\n\n"
        "Upstream's result stops at a function's first call, and the strict result considers every op. "
        "The exit status is 1 if the analysis fails, as it does on a cycle of first calls."
    ),
    irs=frozenset({"mlir"}),
    run=analyze_dispatchability,
    build_report=build_report,
    rewrite=annotate_functions,
)
