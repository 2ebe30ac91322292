"""`analyze flops`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from explorer.analyses._formatting import build_module_sections, create_link, format_amount
from explorer.analyses.spec import AnalysisSpec
from explorer.core.serialization import to_json_value
from explorer.output.phrases import format_count
from explorer.output.report import Report, ReportBlock, ReportRow, ReportTable
from explorer.queries.analyses.flops.analysis import FlopsResult, KernelFlops, analyze_flops

_MAX_SUGGESTED_SIZES = 4


def build_report(results: Sequence[FlopsResult], max_functions: int | None = None) -> Report:
    """The table lists the `max_functions` heaviest functions of each module."""
    blocks = build_module_sections(results, lambda result: _build_section(result, max_functions))
    csv_rows = ({"module": result.module, **to_json_value(kernel)} for result in results for kernel in result.kernels)
    return Report(blocks, csv_rows=csv_rows)


def _build_section(result: FlopsResult, max_functions: int | None) -> Iterator[ReportBlock | str]:
    if not result.kernels:
        yield "The module has no PrimFunc, so there is nothing to count: TVM's estimate is 0."
        return
    displayed = result.kernels[:max_functions]
    count_columns = ["TVM estimate", "true count", *(["calls", "total"] if result.runs else [])]
    yield ReportTable(["function", *count_columns], [_build_row(result, kernel) for kernel in displayed], count_columns)
    if omitted_count := len(result.kernels) - len(displayed):
        yield f"… and {format_count(omitted_count, 'lighter function')}; --top 0 shows all."
    yield ""
    yield from _format_totals(result)
    yield from _format_notes(result, displayed)


def _build_row(result: FlopsResult, kernel: KernelFlops) -> ReportRow:
    cells = [
        kernel.function,
        format_amount(kernel.flops, missing_text="fails"),
        format_amount(kernel.true_flops, kernel.bound),
    ]
    if result.runs:
        cells += [format_amount(kernel.calls), format_amount(kernel.total, kernel.total_bound)]
    return ReportRow(cells, create_link(result.module, kernel.line, kernel.function))


def _format_totals(result: FlopsResult) -> Iterator[str]:
    estimate = "has no estimate" if result.module_flops is None else f"estimates {format_amount(result.module_flops)}"
    true_count = format_amount(result.true_module_flops, result.bound)
    yield f"Module, each PrimFunc once: TVM {estimate}; the true count is {true_count}."
    for run in result.runs:
        run_count = format_amount(run.true_flops, run.bound)
        yield f"One run of {run.function}: {run_count} (kernel calls: {format_amount(run.calls)})."
        if run.uncounted:
            yield f"  It excludes operators that are not lowered to a kernel: {', '.join(run.uncounted)}."


def _format_notes(result: FlopsResult, displayed: Sequence[KernelFlops]) -> Iterator[str]:
    functions_by_note = defaultdict(list)
    for kernel in displayed:
        for note in filter(None, [kernel.error, *kernel.notes]):
            functions_by_note[note].append(kernel.function)
    for note, (first_name, *other_names) in functions_by_note.items():
        yield f"{first_name}{f' and {len(other_names):,} more' if other_names else ''}: {note}."
    if result.error and not any(result.error == f"{kernel.function}: {kernel.error}" for kernel in displayed):
        yield f"{result.error}."
    if result.sizes:
        ranking = f"Ranked with dynamic sizes at {result.ranked_at:,}. " if len(result.kernels) > 1 else ""
        options = " ".join(f"--size {name}=N" for name in result.sizes[:_MAX_SUGGESTED_SIZES])
        yield f"{ranking}For numbers, add {options}"


SPEC = AnalysisSpec(
    name="flops",
    description="Count each PrimFunc's arithmetic, both as TVM estimates it and exactly, and rank a model's kernels.",
    irs=frozenset({"tir"}),
    run=analyze_flops,
    build_report=build_report,
)
