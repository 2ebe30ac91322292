"""The call graph, and reachability in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from explorer.queries.cypher.query import load_query
from explorer.queries.node_selectors.resolver import Unit, fetch_units, resolve_units
from explorer.queries.programs.scope import Scope

EDGES = load_query(__package__, "edges.cypher")
REACHABLE = load_query(__package__, "reachable.cypher")
ROOTS = load_query(__package__, "roots.cypher")


@dataclass(frozen=True)
class CallEdge:
    """`kind` is "call", "reference" (the callee's address is taken), "unresolved" (no such symbol) or "indirect".

    The ids distinguish functions that have the same name in different modules.
    """

    caller: str
    callee: str | None
    kind: str
    count: int
    line: int | None
    lines: list[int]
    caller_id: int
    callee_id: int | None


@dataclass(frozen=True)
class Reachability:
    """A function. `reachable` is None if only an indirect call might reach it."""

    name: str
    line: int | None
    reachable: bool | None
    root: bool
    id: int


class _EdgeRow(NamedTuple):
    caller_id: int
    callee_id: int | None
    unresolved_name: str | None
    kind: str
    site_count: int
    lines: list[int]


def fetch_call_edges(scope: Scope, *, callers_of: str | None = None, callees_of: str | None = None) -> list[CallEdge]:
    """Return one edge for each caller, callee and kind, in source order.

    `callers_of` keeps the edges into the functions of that name, and `callees_of` the edges out of them.
    """
    names = {unit.id: _format_unit_name(unit) for unit in fetch_units(scope)}
    rows = EDGES.fetch_value(scope.database, list[_EdgeRow], units=scope.unit_ids, **scope.module_range)
    # A dispatch names an export op, which represents the function of the same name.
    exported_ids = {
        caller_id: callee_id
        for caller_id, callee_id, _, kind, _, _ in rows
        if kind == "reference" and callee_id is not None
        if caller_id != callee_id and names[caller_id] == names[callee_id]
    }
    edges = [
        CallEdge(
            caller=names[caller_id],
            callee=unresolved_name if callee_id is None else names.get(callee_id),
            kind=kind,
            count=site_count,
            line=min(lines, default=None),
            lines=lines,
            caller_id=caller_id,
            callee_id=None if callee_id is None else exported_ids.get(callee_id, callee_id),
        )
        for caller_id, callee_id, unresolved_name, kind, site_count, lines in rows
        if caller_id not in exported_ids or exported_ids[caller_id] != callee_id
    ]
    if callers_of is not None:
        callee_ids = _resolve_unit_ids(scope, [callers_of])
        edges = [edge for edge in edges if edge.callee_id in callee_ids]
    if callees_of is not None:
        caller_ids = _resolve_unit_ids(scope, [callees_of])
        edges = [edge for edge in edges if edge.caller_id in caller_ids]
    return edges


def compute_reachability(scope: Scope, roots: Sequence[str] = ()) -> list[Reachability]:
    """Return every function in source order, and whether `roots` reach it by calling it or taking its address.

    The default roots are the public functions and the module's initializers.
    """
    root_ids = _resolve_unit_ids(scope, roots) if roots else _fetch_default_roots(scope)
    reached_ids = _find_reachable_units(scope, root_ids, visited_ids=set())
    edges = fetch_call_edges(scope)
    possibly_reached_ids: set[int] = set()
    # An indirect call may target any function whose address is taken anywhere, as in a method table.
    if any(edge.kind == "indirect" and edge.caller_id in reached_ids for edge in edges):
        address_taken_ids = {edge.callee_id for edge in edges if edge.kind == "reference" and edge.callee_id}
        possibly_reached_ids = _find_reachable_units(scope, address_taken_ids, reached_ids) - reached_ids
    return [
        Reachability(
            name=_format_unit_name(unit),
            line=unit.line,
            reachable=None if unit.id in possibly_reached_ids else unit.id in reached_ids,
            root=unit.id in root_ids,
            id=unit.id,
        )
        for unit in fetch_units(scope)
        if unit.is_function
    ]


def _fetch_default_roots(scope: Scope) -> set[int]:
    module_ids = [module.element_id for module in scope.modules]
    return set(ROOTS.fetch_value(scope.database, list[int], units=scope.unit_ids, modules=module_ids))


def _find_reachable_units(scope: Scope, root_ids: set[int], visited_ids: set[int]) -> set[int]:
    """Return `visited_ids`, `root_ids` and the ids of the units that those roots reach."""
    # Neo4j traverses from each root separately. With growing batches, later ones stop at units already reached.
    reached_ids, worklist, batch_size = set(visited_ids), sorted(root_ids - visited_ids), 1
    while worklist:
        reached_ids.update(
            REACHABLE.fetch_value(
                scope.database, list[int], roots=worklist[:batch_size], visited=list(reached_ids), **scope.module_range
            )
        )
        worklist = [root_id for root_id in worklist if root_id not in reached_ids]
        batch_size *= 4
    return reached_ids


def _resolve_unit_ids(scope: Scope, names: Sequence[str]) -> set[int]:
    return {unit.id for name in names for unit in resolve_units(scope, name.removeprefix("@"))}


def _format_unit_name(unit: Unit) -> str:
    return unit.symbol or f"({unit.op})"
