"""Counts the arithmetic of a module, both as TVM estimates it and exactly."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from explorer.core.recursion import allow_deep_recursion
from explorer.queries.analyses.flops.call_counts import CallCounter, CallTotals, fetch_call_summaries, sum_call_totals
from explorer.queries.ir.tir.expression_tree import ROOT_ORDER, fetch_expression_trees
from explorer.queries.ir.tir.functions import TIRFunction, fetch_tir_functions, filter_prim_funcs
from explorer.queries.ir.tir.sizes import validate_size_names
from explorer.queries.ir.tir.tvm_estimate import TVMEstimate, estimate_flops, round_to_double
from explorer.queries.programs.scope import Scope
from explorer.queries.symbolic.bounded_count import BoundedCount, sum_counts, to_size_formulas

RANKING_SIZE = 1024

CountValue = int | str | None  # An integer, a Python expression in the dynamic sizes, or None if it is unknown.


@dataclass(frozen=True)
class KernelFlops:
    """The counts of one PrimFunc. `flops` is TVM's estimate, or None if TVM would fail with `error`.

    `true_flops` is the exact count of one call, and `bound` is "exact", "at most", "at least" or "unknown". `calls` and
    `total` are summed over one call of each root function, and are None if the module has no root function.
    """

    function: str
    line: int | None
    flops: int | float | None
    error: str | None
    true_flops: CountValue
    bound: str
    calls: CountValue
    total: CountValue
    total_bound: str | None
    notes: list[str]


@dataclass(frozen=True)
class RootFunctionFlops:
    """The counts of one call of a function that has no caller, such as a model's `prefill`, including its callees.

    `uncounted` are the Relax operators and external functions that it executes, whose FLOPs are in no PrimFunc.
    """

    function: str
    calls: CountValue
    true_flops: CountValue
    bound: str
    uncounted: list[str]


@dataclass(frozen=True)
class FlopsResult:
    """The counts of one module. Its totals include each PrimFunc once.

    `kernels` are in descending order of cost, with dynamic sizes set to `ranked_at`. `module_flops` honors
    `estimated_flops` attributes, and `flops` does not. `sizes` are the dynamic sizes that have no value.
    """

    module: int
    module_flops: int | float | None
    error: str | None
    flops: dict[str, int | float | None]
    true_module_flops: CountValue
    bound: str
    true_flops: dict[str, CountValue]
    sizes: list[str]
    kernels: list[KernelFlops]
    runs: list[RootFunctionFlops]
    ranked_at: int = RANKING_SIZE


def analyze_flops(scope: Scope, sizes: Mapping[str, int] | None = None) -> list[FlopsResult]:
    """Return the FLOP counts of each module in `scope`.

    `sizes` has values for dynamic sizes. They affect only the exact counts, not TVM's estimates.
    """
    size_formulas, functions_by_module = to_size_formulas(sizes), fetch_tir_functions(scope)
    all_functions = [function for functions in functions_by_module.values() for function in functions]
    trees = fetch_expression_trees(scope.database, (kernel.id for kernel in filter_prim_funcs(all_functions)))
    call_summaries = fetch_call_summaries(scope.database, [function.id for function in all_functions])
    results, used_size_names = [], set[str]()
    with allow_deep_recursion():
        for module_index, functions in functions_by_module.items():
            kernels = filter_prim_funcs(functions)
            counter = CallCounter(functions, trees, call_summaries, size_formulas)
            estimates = {kernel.id: estimate_flops(trees[kernel.id][ROOT_ORDER], kernel) for kernel in kernels}
            results.append(_build_module_result(module_index, kernels, estimates, counter))
            used_size_names |= counter.used_size_names
    validate_size_names(scope, size_formulas, used_size_names)
    return results


def _build_module_result(
    module_index: int, kernels: list[TIRFunction], estimates: dict[int, TVMEstimate], counter: CallCounter
) -> FlopsResult:
    counts = {kernel.name: counter.count_kernel_flops(kernel).count for kernel in kernels}
    root_results = []
    addends_by_function: defaultdict[str, list[CallTotals]] = defaultdict(list)
    for root in counter.find_root_functions():
        totals_by_function = counter.compute_call_totals(root)
        root_results.append(_build_root_result(root, totals_by_function, counts))
        for name, root_totals in totals_by_function.items():
            addends_by_function[name].append(root_totals)
    totals = {name: sum_call_totals(addends_by_function[name]) for name in counts} if root_results else {}

    def compute_sort_key(kernel: TIRFunction) -> tuple[int, int, str]:
        total_flops = totals[kernel.name].flops.evaluate_at_size(RANKING_SIZE) if totals else 0
        return -total_flops, -counts[kernel.name].evaluate_at_size(RANKING_SIZE), kernel.name

    kernel_results = [
        _build_kernel_result(kernel, estimates[kernel.id], counts[kernel.name], totals.get(kernel.name))
        for kernel in sorted(kernels, key=compute_sort_key)
    ]
    module_estimate, module_error = _estimate_module_flops(kernels, estimates)
    kernel_errors = (f"{result.function}: {result.error}" for result in kernel_results if result.error)
    module_count = sum_counts(counts.values())
    all_counts = [*counts.values(), *(kernel_totals.flops for kernel_totals in totals.values())]
    return FlopsResult(
        module=module_index,
        module_flops=module_estimate,
        error=module_error or next(kernel_errors, None),
        flops={kernel.name: estimates[kernel.id].flops for kernel in kernels},
        true_module_flops=module_count.display_value,
        bound=module_count.bound,
        true_flops={name: count.display_value for name, count in counts.items()},
        sizes=sorted({name for count in all_counts if count.formula for name in count.formula.symbols}),
        kernels=kernel_results,
        runs=root_results,
    )


def _build_root_result(
    root: TIRFunction, totals_by_function: dict[str, CallTotals], kernel_counts: dict[str, BoundedCount]
) -> RootFunctionFlops:
    calls, flops = sum_call_totals(list(totals_by_function.values()))
    relax_counts = [totals.flops for name, totals in totals_by_function.items() if name not in kernel_counts]
    uncounted_ops = sorted({op for count in relax_counts if count.may_be_more for op in count.notes})
    return RootFunctionFlops(root.name, calls.display_value, flops.display_value, flops.bound, uncounted_ops)


def _build_kernel_result(
    kernel: TIRFunction, estimate: TVMEstimate, count: BoundedCount, totals: CallTotals | None
) -> KernelFlops:
    notes = [*estimate.notes, *count.notes]
    if kernel.estimated_flops is not None:
        notes.append(f"TVM's module total takes its estimated_flops attribute, {kernel.estimated_flops}, instead")
    return KernelFlops(
        function=kernel.name,
        line=kernel.line,
        flops=estimate.flops,
        error=estimate.error,
        true_flops=count.display_value,
        bound=count.bound,
        calls=totals.calls.display_value if totals else None,
        total=totals.flops.display_value if totals else None,
        total_bound=totals.flops.bound if totals else None,
        notes=notes,
    )


def _estimate_module_flops(
    kernels: list[TIRFunction], estimates: dict[int, TVMEstimate]
) -> tuple[int | float | None, str | None]:
    """Return TVM's estimate for the module, or the error of the first kernel on which it fails."""
    total: int | float = 0
    for kernel in kernels:
        attribute, estimate = kernel.estimated_flops, estimates[kernel.id]
        if isinstance(attribute, int):
            total += attribute
        elif attribute is not None:
            return None, f"{kernel.name}: its estimated_flops attribute is `{attribute}`, and TVM takes only an integer"
        elif estimate.flops is None:
            return None, f"{kernel.name}: {estimate.error}"
        else:
            total += estimate.flops
    return round_to_double(total), None
