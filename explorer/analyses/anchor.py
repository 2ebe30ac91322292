"""`analyze anchor`."""

from collections.abc import Iterator, Sequence
from typing import Any

from explorer.analyses._formatting import build_module_sections, create_link, format_amount
from explorer.analyses.spec import AnalysisSpec
from explorer.core.serialization import to_json_value
from explorer.output.phrases import format_count
from explorer.output.report import Report, ReportBlock, ReportRow, ReportTable
from explorer.queries.analyses.anchor.analysis import AnchorCandidate, AnchorResult, FunctionAnchor, analyze_anchor

_SCORE_COLUMNS = ["TVM score", "true score", "block alone"]
_COLUMNS = ["function", "block", "line", "", "enclosing loop", *_SCORE_COLUMNS]


def build_report(results: Sequence[AnchorResult], max_functions: int | None = None) -> Report:
    """The table lists the candidates of at most `max_functions` functions of each module."""
    blocks = build_module_sections(results, lambda result: _build_section(result, max_functions))
    return Report(blocks, csv_rows=_list_csv_rows(results))


def _list_csv_rows(results: Sequence[AnchorResult]) -> Iterator[dict[str, Any]]:
    for result in results:
        for function in result.functions:
            fields = to_json_value(function)
            for candidate in fields.pop("candidates") or [{}]:
                yield {"module": result.module, **fields, **candidate}


def _build_section(result: AnchorResult, max_functions: int | None) -> Iterator[ReportBlock | str]:
    yield _format_headline(result)
    if result.entry_any_of:
        yield f"The entry function is ambiguous: {', '.join(result.entry_any_of)} all have the attribute."

    def get_priority(function: FunctionAnchor) -> tuple[bool, bool, bool]:
        return function.function != result.entry, not (function.error or function.differs), len(function.candidates) < 2

    # Functions that need attention come first, so that `max_functions` does not omit them.
    relevant = sorted(
        (function for function in result.functions if function.candidates or function.error), key=get_priority
    )
    displayed = relevant[:max_functions]
    if rows := [_build_row(result, function, candidate) for function in displayed for candidate in function.candidates]:
        yield ""
        yield ReportTable(_COLUMNS, rows, numeric_columns=["line", *_SCORE_COLUMNS]).drop_empty_columns()
    notes = []
    for function in displayed:
        errors = [function.error] if function.error and function.function != result.entry else []
        notes += [f"{function.function}: {note}." for note in [*errors, *function.notes]]
    if omitted_count := len(relevant) - len(displayed):
        notes.append(f"… and {format_count(omitted_count, 'more function')} with candidates; --top 0 shows all.")
    if (other_count := len(result.functions) - len(relevant)) and len(result.functions) > 1:
        notes.append(
            f"{format_count(other_count, 'PrimFunc')} without a block that has an init, and so without an anchor."
        )
    yield from ["", *notes] if notes else []


def _format_headline(result: AnchorResult) -> str:
    if result.entry is None:
        return f"No anchor: {result.error or 'the module has no entry function'}."
    if result.anchor is not None:
        return f"Anchor: {result.anchor or '(unnamed)'}, in the entry function {result.entry}."
    reason = result.error or ("no candidate scores 0 or more" if result.candidates else "no block has an init")
    return f"No anchor in the entry function {result.entry}: {reason}."


def _build_row(result: AnchorResult, function: FunctionAnchor, candidate: AnchorCandidate) -> ReportRow:
    cells = [
        function.function,
        candidate.block,
        candidate.line,
        "anchor" if candidate.is_anchor else None,
        candidate.loop and candidate.loop + (f" (line {candidate.loop_line})" if candidate.loop_line else ""),
        format_amount(candidate.score, missing_text=""),
        format_amount(candidate.true_score, missing_text=""),
        format_amount(candidate.true_flops),
    ]
    return ReportRow(cells, create_link(result.module, candidate.line, function.function))


SPEC = AnalysisSpec(
    name="anchor",
    description="Report the block that TVM selects as each PrimFunc's anchor, with every candidate's loop and score.",
    irs=frozenset({"tir"}),
    run=analyze_anchor,
    build_report=build_report,
)
