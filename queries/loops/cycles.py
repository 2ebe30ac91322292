"""Cycles that are not loops: recursion, and values that depend on themselves."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from explorer.queries.cycles.components import BackEdge, Relation, find_strong_components, find_witness_cycles
from explorer.queries.cypher.query import load_query
from explorer.queries.node_selectors.resolver import fetch_units
from explorer.queries.programs.scope import Scope

BACKWARD_CALLS = load_query(__package__, "backward_calls.cypher")
BACKWARD_FLOWS = load_query(__package__, "backward_flows.cypher")
CYCLE_OPS = load_query(__package__, "cycle_ops.cypher")
_CALL_RELATION = Relation("CALLS", "id", edge_predicate="edge.first <= $last AND $first <= edge.last")
# A loop-carried value passes through a block argument, and such a cycle is legal.
DEPENDENCE_RELATION = Relation(
    "FLOWS_TO", "order", edge_predicate="edge.control IS NULL", node_predicate="NOT node:Argument"
)


@dataclass(frozen=True)
class Recursion:
    """Functions that all reach each other through direct calls. In `witness`, the last calls the first."""

    members: list[str]
    witness: list[str]
    line: int | None
    form: str = "recursion"


@dataclass(frozen=True)
class CycleOp:
    """An op on a dependence cycle."""

    name: str
    line: int | None
    magic: int | None


@dataclass(frozen=True)
class DependenceCycle:
    """Ops that all depend on each other, with no loop-carried value. In `witness`, the first uses the last."""

    function: str | None
    line: int | None
    members: list[CycleOp]
    witness: list[CycleOp]
    form: str = "dependence-cycle"


def find_recursions(scope: Scope) -> list[Recursion]:
    """Return the cyclic components of the call graph, in source order."""
    database, module_range = scope.database, scope.module_range
    rows = BACKWARD_CALLS.fetch_value(database, list[tuple[str, str, int, int]], units=scope.unit_ids, **module_range)
    back_edges = [BackEdge(None, *row) for row in rows]
    if not (components := find_strong_components(database, _CALL_RELATION, back_edges, None, **module_range)):
        return []
    units = {unit.id: unit for unit in fetch_units(scope)}
    cycles = find_witness_cycles(database, _CALL_RELATION, components, **module_range)
    recursions = [
        Recursion(
            members=sorted(units[unit_id].symbol or "" for unit_id in component.ranks),
            witness=[units[unit_id].symbol or "" for unit_id in cycle],
            line=units[component.ranks[0]].line,
        )
        for component, cycle in zip(components, cycles, strict=True)
    ]
    return sorted(recursions, key=lambda recursion: (recursion.line or 0, recursion.members))


def find_dependence_cycles(scope: Scope) -> list[DependenceCycle]:
    """Return the cyclic components of the def-use graph without block arguments, in source order."""
    database = scope.database
    edge_rows = BACKWARD_FLOWS.fetch_value(database, list[tuple[int, str, str, int, int]], units=scope.unit_ids)
    if not (components := find_strong_components(database, DEPENDENCE_RELATION, map(BackEdge._make, edge_rows))):
        return []
    orders_by_group: defaultdict[str, list[int]] = defaultdict(list)
    for component in components:
        orders_by_group[str(component.group)] += component.ranks
    op_rows = CYCLE_OPS.fetch_value(
        database,
        list[tuple[int, int, str | None, str, int | None, int | None]],
        units=scope.unit_ids,
        orders_by_group=orders_by_group,
    )
    ops_by_group: defaultdict[Hashable, dict[int, CycleOp]] = defaultdict(dict)
    function_names: dict[Hashable, str | None] = {}
    for group_id, order, function_name, name, line, magic in op_rows:
        ops_by_group[group_id][order] = CycleOp(name, line, magic)
        function_names[group_id] = function_name
    cycles = []
    for component, witness_orders in zip(
        components, find_witness_cycles(database, DEPENDENCE_RELATION, components), strict=True
    ):
        ops = ops_by_group[component.group]
        members = [ops[order] for order in component.ranks if order in ops]
        witness = [ops[order] for order in witness_orders if order in ops]
        cycles.append(DependenceCycle(function_names[component.group], members[0].line, members, witness))
    return sorted(cycles, key=lambda cycle: (cycle.line or 0, cycle.members[0].magic or 0))
