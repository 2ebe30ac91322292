"""`analyze kernel-fallback`."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from explorer.analyses._formatting import list_diagnostics
from explorer.analyses.spec import AnalysisSpec
from explorer.loader.source_map import SourceMap
from explorer.output.report import Link, Report, ReportRow, ReportTable
from explorer.queries.analyses.kernel_fallback.analysis import RETURN_CODE_ATTRIBUTE, Fallback, analyze_kernel_fallback
from explorer.rewrite.edits import TextEdit, insert_text, set_attributes

_COLUMNS = ["module", "falls_back", "rc_before", "matched", "rc_after", "will_match", "why"]
_EXPLANATIONS_BY_OP = {
    "func.func": "is listed",
    "tt.func": "is listed, and will match once it is lowered to func.func",
    None: "is listed, but only a func.func matches",
}
_NON_COMMENT_LINE = re.compile(r"(?:^|[\r\n])[ \t]*(?!//)\S")


def build_report(results: Sequence[Fallback]) -> Report:
    records, rows = [], []
    for result in results:
        explanation, line = _explain_result(result)
        records.append(record := {**vars(result), "why": explanation})
        rows.append(
            ReportRow([record[column] for column in _COLUMNS], Link(result.module, str(line) if line else None))
        )
    return Report(
        [ReportTable(_COLUMNS, rows).drop_empty_columns()],
        csv_rows=records,
        csv_columns=_COLUMNS,
        diagnostics=[diagnostic for result in results for diagnostic in list_diagnostics(result.module, result.note)],
    )


def _explain_result(result: Fallback) -> tuple[str, int | None]:
    """Return the explanation, and the line of the function that it names."""
    if result.rc_before is not None:
        return "the module has already fallen back", None
    for op, explanation in _EXPLANATIONS_BY_OP.items():
        if kernel := next((kernel for kernel in result.listed if op in (kernel.op, None)), None):
            return f"{kernel.op} @{kernel.name} at line {kernel.line} {explanation}", kernel.line
    return "no function has a listed name", None


def set_return_code(result: Fallback, map_source: Callable[[], SourceMap]) -> Iterator[TextEdit]:
    """Yield the edits that set the return code attribute on a module with a matching kernel."""
    if result.matched is None:
        return
    source, return_code = map_source(), f"{result.rc_after} : i32"
    if module := source.find_module():
        yield from set_attributes(source, module, {RETURN_CODE_ATTRIBUTE: return_code})
        return
    # The implicit module must become explicit. It cannot contain aliases, so those between its ops move before it.
    spans, newline = source.top_level_spans, source.newline
    for previous, current in pairwise(spans):
        if _NON_COMMENT_LINE.search(gap := source.raw_text[previous.end : current.start]):
            yield insert_text(spans[0].start, gap.removeprefix(newline))
            yield TextEdit(previous.end, current.start, newline)
    yield insert_text(spans[0].start, f"module attributes {{{RETURN_CODE_ATTRIBUTE} = {return_code}}} {{{newline}")
    yield insert_text(spans[-1].end, f"{newline}}}")


SPEC = AnalysisSpec(
    name="kernel-fallback",
    description="Report whether triton-ascend's dynamic CV pipeline skips a module because of a kernel's name.",
    irs=frozenset({"mlir"}),
    run=analyze_kernel_fallback,
    build_report=build_report,
    rewrite=set_return_code,
)
