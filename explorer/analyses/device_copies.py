"""`analyze device-copies`."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from explorer.analyses._formatting import build_module_sections, create_link, format_omitted_steps, list_diagnostics
from explorer.analyses.spec import AnalysisSpec
from explorer.loader.source_map import OpSpans, SourceMap, SpanNotFoundError
from explorer.output.phrases import format_count, format_names
from explorer.output.report import Link, Report, ReportBlock, ReportRow, ReportTable
from explorer.queries.analyses.device_copies.analysis import STATUS_CREATED, analyze_device_copies
from explorer.queries.analyses.device_copies.results import DeviceCopies, DeviceCopy, ReferencePath, ReferenceSite
from explorer.rewrite.edits import TextEdit, apply_edits, insert_sibling, insert_text, set_attributes

_COLUMNS = ["function", "line", "copy", "status", "why"]
_SYMBOL_ATTRIBUTES = {"fir.call": "callee", "fir.address_of": "symbol"}  # The ops that the pass redirects.


def build_report(results: Sequence[DeviceCopies]) -> Report:
    return Report(
        build_module_sections(results, _build_section),
        csv_rows=({"module": result.module, **_build_record(copy)} for result in results for copy in result.copies),
        csv_columns=["module", *_COLUMNS],
        diagnostics=[
            diagnostic
            for result in results
            for diagnostic in list_diagnostics(result.module, result.note, result.message)
        ],
    )


def _build_section(result: DeviceCopies) -> Iterator[ReportBlock | str]:
    yield f"Device procedures: {format_names(result.device_procedures) or 'none'}"
    if declarations := sorted(set(result.called_from_device).difference(result.needs_copy)):
        yield f"Called from device code, with no body to copy: {format_names(declarations)}"
    if result.copies:
        yield ""
        rows = [
            ReportRow(list(_build_record(copy).values()), create_link(result.module, copy.line, copy.function))
            for copy in result.copies
        ]
        yield ReportTable(_COLUMNS, rows)
    else:
        yield "No function needs a copy."
    if redirects := result.redirected:
        copy_names = {copy.function: copy.copy for copy in result.copies}
        yield ""
        yield f"{format_count(sum(redirect.count for redirect in redirects), 'reference')} to redirect:"
        rows = [
            ReportRow(
                [redirect.function, redirect.op, redirect.symbol, copy_names[redirect.symbol], redirect.count],
                Link(result.module),
            )
            for redirect in redirects
        ]
        yield ReportTable(["in", "op", "from", "to", "count"], rows)


def _build_record(copy: DeviceCopy) -> dict[str, Any]:
    explanation = _format_call_path(copy.reach) if copy.reach else "it is host_device"
    return dict(zip(_COLUMNS, (copy.function, copy.line, copy.copy, copy.status, explanation), strict=True))


def _format_call_path(reach: ReferencePath) -> str:
    root = f"cuf.kernel in {reach.root}" if reach.from_kernel else reach.root
    omitted_count = reach.depth - len(reach.path)
    steps = reach.path[1:] if omitted_count < 0 else [*format_omitted_steps(omitted_count), *reach.path]
    return f"{' -> '.join([root, *steps])} ({reach.op} at line {reach.line})"


def copy_procedures(result: DeviceCopies, map_source: Callable[[], SourceMap]) -> Iterator[TextEdit]:
    """Yield the edits that redirect references, and that insert each new copy after its original."""
    if not result.created and not result.redirected:
        return
    source = map_source()
    redirects = sorted(_match_references(result.sites, source), key=itemgetter(0))
    yield from (edit for edit, site in redirects if site.is_redirected_in_original)
    copy_edits = [edit for edit, site in redirects if site.is_redirected_in_copy]
    functions_by_name = defaultdict(list)
    for function in source.find_functions(["func.func"], is_top_level=False):
        functions_by_name[function.symbol].append(function)
    for copy in result.copies:
        if copy.status != STATUS_CREATED:
            continue
        if copy.occurrence_index >= len(functions_by_name[copy.function]):
            raise SpanNotFoundError(f"func.func @{copy.function}")
        original = functions_by_name[copy.function][copy.occurrence_index]
        start_index, end_index = (bisect_left(copy_edits, (offset,)) for offset in original.span)
        edits = [*_edit_copy_header(source, original, copy), *copy_edits[start_index:end_index]]
        yield insert_sibling(source, original, apply_edits(source.raw_text, edits, *original.span))


def _match_references(sites: list[ReferenceSite], source: SourceMap) -> Iterator[tuple[TextEdit, ReferenceSite]]:
    """Pair the references in the graph with those in the text, both in source order, and yield each one's edit."""
    sites_by_key, uses_by_key = defaultdict(list), defaultdict(list)
    for site in sites:
        sites_by_key[site.op, site.symbol].append(site)
    for use in source.find_symbol_uses(_SYMBOL_ATTRIBUTES):
        uses_by_key[use.op, use.symbol].append(use)
    for (op, symbol), matching_sites in sites_by_key.items():
        if len(matching_sites) != len(uses_by_key[op, symbol]):
            raise SpanNotFoundError(f"each {op} of @{symbol}")
        for site, use in zip(matching_sites, uses_by_key[op, symbol], strict=True):
            yield insert_text(use.symbol_end, site.copy.removeprefix(symbol)), site


def _edit_copy_header(source: SourceMap, original: OpSpans, copy: DeviceCopy) -> list[TextEdit]:
    if original.symbol_end is None or original.symbol_reference is None:
        raise SpanNotFoundError("the name of a func.func")
    attributes = {"cuf.device_copy_of": original.symbol_reference, "cuf.proc_attr": "#cuf.cuda_proc<device>"}
    if copy.allocation_policy:
        attributes["fir.allocation_policy"] = copy.allocation_policy
    rename_edit = insert_text(original.symbol_end, copy.copy.removeprefix(copy.function))
    return [rename_edit, *set_attributes(source, original, attributes)]


SPEC = AnalysisSpec(
    name="device-copies",
    description=(
        "Report which CUDA Fortran procedures flang copies for the GPU, and why.\n\n"
        "The exit status is 1 if the name of a copy is already taken."
    ),
    irs=frozenset({"mlir"}),
    run=analyze_device_copies,
    build_report=build_report,
    rewrite=copy_procedures,
)
