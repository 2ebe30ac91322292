"""`analyze entry`."""

from collections.abc import Iterator, Sequence

from explorer.analyses._formatting import build_module_sections, create_link
from explorer.analyses.spec import AnalysisSpec
from explorer.output.report import Report, ReportBlock, TextLine
from explorer.queries.analyses.entry.analysis import EntryResult, analyze_entry

_RULE_DESCRIPTIONS = {
    "attribute": "it has the entry attribute",
    "main": "it is named main",
    "only": "it is the only PrimFunc",
}


def build_report(results: Sequence[EntryResult]) -> Report:
    return Report(build_module_sections(results, _build_section), csv_rows=results)


def _build_section(result: EntryResult) -> Iterator[ReportBlock | str]:
    if result.error:
        yield f"Entry function: unknown, as {result.error}."
    elif result.entry is None:
        no_match = f"none of its {result.prim_funcs:,} PrimFuncs has the entry attribute or is named main"
        yield f"No entry function: {no_match if result.prim_funcs else 'the module has no PrimFunc'}."
    else:
        location = f" ({result.file}:{result.line})" if result.line else ""
        text = f"Entry function: {result.entry}{location}, because {_RULE_DESCRIPTIONS[result.entry_rule or '']}."
        yield TextLine(text, create_link(result.module, result.line, result.entry))
    yield from result.notes


SPEC = AnalysisSpec(
    name="entry",
    description="Report which PrimFunc TVM selects as the entry function, and by which rule.",
    irs=frozenset({"tir"}),
    run=analyze_entry,
    build_report=build_report,
)
