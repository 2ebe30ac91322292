"""Decides whether each function can run in a single dispatch.

Neo4j finds each function's first blocking op, searches backward from the functions whose result depends on no callee,
and finds the cycles among the others. Each caller then inherits its callee's cause, in breadth-first order.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from explorer.queries.analyses.dispatchability.op_classes import FUNCTION_OPS, OP_CLASSES
from explorer.queries.analyses.dispatchability.results import (
    Dispatchability,
    DispatchabilityCause,
    DispatchabilityReason,
    FunctionDispatchability,
)
from explorer.queries.analyses.module_units import (
    MAX_CALL_CHAIN_LENGTH,
    ModuleUnits,
    fetch_module_units,
    format_nothing_examined_note,
    to_cypher_set,
)
from explorer.queries.cycles.components import BackEdge, Relation, find_strong_components, find_witness_cycles
from explorer.queries.cypher.query import load_query
from explorer.queries.node_selectors.resolver import Unit
from explorer.queries.programs.scope import Scope

BLOCKING_OPS = load_query(__package__, "blocking_ops.cypher")
CALLERS = load_query(__package__, "callers.cypher")
FIRST_CALLS = Relation("CALLS", "id", edge_predicate="$calls[elementId(edge)]")


class _ClassifiedOp(NamedTuple):
    order: int
    reason: str
    name: str
    line: int | None
    callee: str | None


class _BlockingOpsRow(NamedTuple):
    function_id: int
    is_declaration: bool
    blocking_op: _ClassifiedOp | None
    call_ops: list[_ClassifiedOp]
    call_edges: list[tuple[int, str, int]]  # The order of the call op, the edge's element id and the callee's id.


class _ResolvedCall(NamedTuple):
    edge_id: str
    callee_id: int
    op: str
    line: int | None


@dataclass(frozen=True)
class _FunctionSummary:
    """The intraprocedural result for one function.

    `deciding_point` is where upstream stops scanning it: a call, or else a blocking op or the end of the function.
    `calls` are its calls to other functions of the module.
    """

    unit: Unit
    name: str
    deciding_point: DispatchabilityCause | _ResolvedCall
    calls: list[_ResolvedCall]
    blocking_cause: DispatchabilityCause | None
    missing_callee_cause: DispatchabilityCause | None


_Summaries = Mapping[int, _FunctionSummary]  # By function id.


def analyze_dispatchability(scope: Scope) -> list[Dispatchability]:
    """Return the dispatchability of the top-level functions of each module in `scope`."""
    modules = fetch_module_units(scope)
    units = {unit.id: unit for module in modules for unit in module.top_level_units if unit.op in FUNCTION_OPS}
    rows = BLOCKING_OPS.fetch_value(
        scope.database, list[_BlockingOpsRow], functions=list(units), **scope.module_range, **OP_CLASSES
    )
    summaries = {row.function_id: _summarize_function(row, units) for row in rows}
    causes, cycles = _compute_upstream_causes(scope, summaries)
    strict_causes = _compute_strict_causes(scope, summaries)
    return [_build_module_result(module, summaries, causes, strict_causes, cycles) for module in modules]


def _summarize_function(row: _BlockingOpsRow, units: Mapping[int, Unit]) -> _FunctionSummary:
    unit = units[row.function_id]
    targets = {order: (edge_id, callee_id) for order, edge_id, callee_id in row.call_edges if callee_id in units}
    stop_points: dict[int, DispatchabilityCause | _ResolvedCall] = {}  # By the order of the op.
    blocking_cause = _make_local_cause(unit, DispatchabilityReason.DECLARATION) if row.is_declaration else None
    if blocking_op := row.blocking_op:
        reason = DispatchabilityReason(blocking_op.reason)
        blocking_cause = _make_local_cause(unit, reason, blocking_op.name, blocking_op.line)
        stop_points[blocking_op.order] = blocking_cause
    calls, missing_callee_cause = [], None
    for op in row.call_ops:
        if op.order not in targets:
            cause = _make_local_cause(unit, DispatchabilityReason.MISSING_CALLEE, f"{op.name} @{op.callee}", op.line)
            stop_points[op.order] = cause
            missing_callee_cause = missing_callee_cause or cause
        elif (call := _ResolvedCall(*targets[op.order], op.name, op.line)).callee_id != unit.id:
            stop_points[op.order] = call
            calls.append(call)
    # Upstream ignores every op after the first call to another function.
    if stop_points:
        deciding_point = stop_points[min(stop_points)]
    else:
        deciding_point = blocking_cause or _make_local_cause(unit, DispatchabilityReason.CLEAN)
    return _FunctionSummary(unit, unit.symbol or "", deciding_point, calls, blocking_cause, missing_callee_cause)


def _make_local_cause(
    unit: Unit, reason: DispatchabilityReason, op: str | None = None, line: int | None = None
) -> DispatchabilityCause:
    return DispatchabilityCause(reason, op, unit.symbol or "", unit.file, line or unit.line, 0, [unit.symbol or ""])


def _compute_upstream_causes(
    scope: Scope, summaries: _Summaries
) -> tuple[dict[int, DispatchabilityCause], dict[int, list[str]]]:
    """Return upstream's cause for every function, and the cycles of first calls by the id of their first member."""
    local_causes: dict[int, DispatchabilityCause] = {}
    first_calls: dict[int, _ResolvedCall] = {}
    for function_id, summary in summaries.items():
        if isinstance(summary.deciding_point, DispatchabilityCause):
            local_causes[function_id] = summary.deciding_point
        else:
            first_calls[function_id] = summary.deciding_point
    calls_by_caller = {caller_id: [call] for caller_id, call in first_calls.items()}
    causes = _propagate_causes(scope, summaries, local_causes, calls_by_caller)
    undecided_calls = {caller_id: call for caller_id, call in first_calls.items() if caller_id not in causes}
    cycles = _find_call_cycles(scope, summaries, undecided_calls)
    cycle_causes = {}
    for member_id in (member_id for cycle in cycles for member_id in cycle):
        unit, call = summaries[member_id].unit, first_calls[member_id]
        cycle_causes[member_id] = _make_local_cause(unit, DispatchabilityReason.CYCLE, call.op, call.line)
    calls_by_caller = {caller_id: [call] for caller_id, call in undecided_calls.items()}
    causes |= _propagate_causes(scope, summaries, cycle_causes, calls_by_caller)
    return causes, {cycle[0]: [summaries[member_id].name for member_id in cycle] for cycle in cycles}


def _find_call_cycles(scope: Scope, summaries: _Summaries, calls: Mapping[int, _ResolvedCall]) -> list[list[int]]:
    """Return the function ids along each cycle of `calls`, which has one call for each caller's id."""
    back_edges = []
    for caller_id, call in calls.items():
        if call.callee_id < caller_id:
            caller, callee = summaries[caller_id].unit, summaries[call.callee_id].unit
            back_edges.append(BackEdge(None, caller.element_id, callee.element_id, caller.id, callee.id))
    edge_ids = to_cypher_set(call.edge_id for call in calls.values())
    components = find_strong_components(scope.database, FIRST_CALLS, back_edges, calls=edge_ids)
    return find_witness_cycles(scope.database, FIRST_CALLS, components, calls=edge_ids)


def _compute_strict_causes(scope: Scope, summaries: _Summaries) -> dict[int, DispatchabilityCause]:
    """Return a cause for each function that reaches a blocking op or a missing callee through any of its calls."""
    calls_by_caller = {function_id: summary.calls for function_id, summary in summaries.items()}
    missing_callee_causes, blocking_causes = {}, {}
    for function_id, summary in summaries.items():
        if summary.missing_callee_cause:
            missing_callee_causes[function_id] = summary.missing_callee_cause
        if summary.blocking_cause:
            blocking_causes[function_id] = summary.blocking_cause
    causes = _propagate_causes(scope, summaries, missing_callee_causes, calls_by_caller)
    # A function that reaches a blocking op is not dispatchable, whatever a missing callee contains.
    return causes | _propagate_causes(scope, summaries, blocking_causes, calls_by_caller)


def _propagate_causes(
    scope: Scope,
    summaries: _Summaries,
    seed_causes: Mapping[int, DispatchabilityCause],
    calls_by_caller: Mapping[int, Sequence[_ResolvedCall]],
) -> dict[int, DispatchabilityCause]:
    """Return `seed_causes`, and the nearest seed's cause for each function that reaches one by `calls_by_caller`."""
    causes = dict(seed_causes)
    edge_ids = to_cypher_set(
        call.edge_id for caller_id, calls in calls_by_caller.items() if caller_id not in seed_causes for call in calls
    )
    if not seed_causes or not edge_ids:
        return causes
    module_ids = [module.element_id for module in scope.modules]
    caller_ids = CALLERS.fetch_value(
        scope.database, list[int], modules=module_ids, seeds=to_cypher_set(seed_causes), calls=edge_ids
    )
    for caller_id in caller_ids:
        if caller_id not in seed_causes:
            callee_causes = (causes[call.callee_id] for call in calls_by_caller[caller_id] if call.callee_id in causes)
            nearest = min(callee_causes, key=lambda cause: cause.depth)
            chain = [summaries[caller_id].name, *nearest.chain[: MAX_CALL_CHAIN_LENGTH - 1]]
            causes[caller_id] = DispatchabilityCause(
                nearest.reason, nearest.op, nearest.function, nearest.file, nearest.line, nearest.depth + 1, chain
            )
    return causes


def _build_module_result(
    module: ModuleUnits,
    summaries: _Summaries,
    causes: Mapping[int, DispatchabilityCause],
    strict_causes: Mapping[int, DispatchabilityCause],
    cycles: Mapping[int, list[str]],
) -> Dispatchability:
    function_ids = [unit.id for unit in module.top_level_units if unit.id in summaries]
    results = [
        _build_function_result(summaries[function_id], causes[function_id], strict_causes.get(function_id))
        for function_id in function_ids
    ]
    module_cycles = [cycles[function_id] for function_id in function_ids if function_id in cycles]
    undecided_results = [result for result in results if result.dispatchable is None]
    error = message = note = None
    if module_cycles:
        error, message = DispatchabilityReason.CYCLE.value, "cycle detected in dispatchability analysis"
    elif undecided_results:
        cause = undecided_results[0].cause
        error = DispatchabilityReason.MISSING_CALLEE.value
        message = f"{cause.op} in @{cause.function} names no function of the module"
    if not function_ids:
        note = format_nothing_examined_note(module, "func.func or util.func directly in the module")
    upstream_only_names = sorted(result.name for result in results if result.dispatchable and not result.strict)
    return Dispatchability(
        module=module.module_index,
        dispatchable={result.name: result.dispatchable for result in results if result.dispatchable is not None},
        true_only_by_first_call_rule=upstream_only_names,
        unresolved=sorted(result.name for result in undecided_results),
        cycles=module_cycles,
        error=error,
        message=message,
        note=note,
        functions=results,
    )


def _build_function_result(
    summary: _FunctionSummary, cause: DispatchabilityCause, strict_cause: DispatchabilityCause | None
) -> FunctionDispatchability:
    return FunctionDispatchability(
        name=summary.name,
        op=summary.unit.op,
        line=summary.unit.line,
        dispatchable=cause.reason.is_dispatchable,
        cause=cause,
        call_line=summary.deciding_point.line if isinstance(summary.deciding_point, _ResolvedCall) else None,
        strict=strict_cause.reason.is_dispatchable if strict_cause else True,
        strict_cause=strict_cause,
    )
