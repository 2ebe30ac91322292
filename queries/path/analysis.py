"""Dependence paths. The result is "no" only if neither a certain nor a possible path exists."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from explorer.queries.dependence.call_graph import CallSite
from explorer.queries.dependence.graph import DependenceGraph, open_dependence_graph
from explorer.queries.dependence.options import Certainty, DependenceKind, DependenceOptions, NodeId, Seed
from explorer.queries.dependence.ports import Vertex
from explorer.queries.dependence.results import DependenceStep, create_steps, fetch_node_groups
from explorer.queries.dependence.search import Overlap, Search
from explorer.queries.dependence.seeds import fetch_nodes_by_op_name, fetch_seeds, narrow_scope
from explorer.queries.dependence.solver import Ascent, DependenceSolver
from explorer.queries.dependence.witness import Hop, WitnessBuilder, find_direct_path
from explorer.queries.node_selectors.resolver import NodeSelection, Unit, fetch_units
from explorer.queries.path.doubts import explain_doubt
from explorer.queries.programs.scope import Scope

# The kind that labels a step, if several dependences lead to it through nodes that are not shown.
_KINDS_BY_PRIORITY = (DependenceKind.CONTROL, DependenceKind.MEMORY, DependenceKind.CALL, DependenceKind.OPERAND)


@dataclass(frozen=True)
class PathAnswer:
    """If `answer` is "unknown", `steps` are a possible path, and `doubts` describe its uncertain steps."""

    answer: Literal["yes", "no", "unknown"]
    steps: list[DependenceStep]
    doubts: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        raise TypeError("A path result has no truth value, because it may be 'unknown'. Compare `.answer` with 'yes'.")


def find_path(
    source: NodeSelection,
    target: NodeSelection,
    *,
    avoid: Sequence[str] = (),
    memory: bool = True,
    control: bool = True,
    assume_noalias: bool = False,
) -> PathAnswer:
    """Find one path from `source` to `target`, which may pass through calls, returns and globals.

    Endpoints in one function are assumed to be in the same invocation. `avoid` does not apply to the endpoints.
    """
    scope, starts = narrow_scope(source), fetch_seeds(source, forward=True, control=control)
    ends = fetch_seeds(target, forward=False, memory=memory)
    excluded = frozenset(fetch_nodes_by_op_name(scope, avoid, exempt_seeds=starts + ends))
    options = DependenceOptions(memory=memory, control=control, assume_noalias=assume_noalias, excluded_nodes=excluded)
    if hops := find_direct_path(scope, starts, ends, options):
        return PathAnswer("yes", *_describe_hops(scope, hops, {unit.id: unit for unit in fetch_units(scope)}, {}))
    with open_dependence_graph(scope, options) as graph:
        return _search_path(graph, starts, ends, source.selector.value is None, target.selector.value is None)


def _search_path(
    graph: DependenceGraph, starts: Sequence[Seed], ends: Sequence[Seed], starts_at_op: bool, ends_at_op: bool
) -> PathAnswer:
    ends = [end for end in ends if end.owner in graph.call_graph.symbols]
    ascent = Ascent.NEVER if {start.owner for start in starts} & {end.owner for end in ends} else Ascent.ALWAYS
    for certainty in graph.certainties:
        solver = DependenceSolver(graph, certainty, ascent)
        solver.add_seeds(starts, includes_call_inputs=starts_at_op)
        goal = _Goal(solver, ends, includes_call_inputs=ends_at_op)
        solver.solve_searches(goal.find_reached_end)
        if reached_end := goal.find_reached_end():
            sites = (site for sites in graph.call_graph.sites.values() for site in sites.values())
            calls = {site.node.node_id: site for site in sites if site.is_external or site.is_inexact}
            hops = WitnessBuilder(solver).build_path(*reached_end)
            steps, doubts = _describe_hops(graph.scope, hops, graph.units, calls)
            return PathAnswer("yes" if certainty is Certainty.CERTAIN else "unknown", steps, doubts)
    return PathAnswer("no", [])


class _Goal:
    """With `includes_call_inputs`, whatever enters a call reaches it, even if the callee does not use it."""

    def __init__(self, solver: DependenceSolver, ends: Sequence[Seed], *, includes_call_inputs: bool) -> None:
        self._solver, self._includes_call_inputs = solver, includes_call_inputs
        self._ends: dict[int, list[Seed]] = {}
        for end in ends:
            self._ends.setdefault(solver.graph.call_graph.symbols[end.owner].body, []).append(end)

    def find_reached_end(self) -> tuple[Search, Vertex] | None:
        for search in self._solver.result_searches:
            ports = search.invocation.ports
            for end in self._ends.get(search.invocation.body, ()):
                if end.order in search.reached:
                    return search, ports.register_node(end)
                if self._includes_call_inputs and (site := ports.sites.get(end.order)) in search.entered_sites:
                    return search, search.entered_sites[site]
        return None


def _describe_hops(
    scope: Scope, hops: Sequence[Hop], units: Mapping[int, Unit], calls: Mapping[NodeId, CallSite]
) -> tuple[list[DependenceStep], list[str]]:
    """Return a step for each hop to a visible node, and the explanations of the possible ones."""
    element_ids = list(dict.fromkeys(hop.node.element_id for hop in hops if hop.node))
    groups = dict(zip(element_ids, fetch_node_groups(scope, element_ids), strict=True))
    undescribed_ops: set[NodeId] = {
        (group.owner, group.orders[0]) for group in groups.values() if group.owner and group.is_undescribed
    }
    steps, doubts, skipped = list[DependenceStep](), list[str](), list[Hop]()
    for hop in hops:
        skipped.append(hop)
        for step in create_steps(groups[hop.node.element_id], units) if hop.node else ():
            if steps and (steps[-1].owner, steps[-1].order) == (step.owner, step.order):
                skipped = [other for other in skipped if other.is_possible]
                continue
            kinds = {other.kind for other in skipped}
            if steps:
                step.via = next((kind for kind in _KINDS_BY_PRIORITY if kind in kinds), DependenceKind.OPERAND).value
            if steps and any(other.is_possible for other in skipped):
                overlaps: list[Overlap] = [item for other in skipped if other.is_possible for item in other.overlaps]
                step.possible = True
                doubts.append(explain_doubt((steps[-1], step), overlaps, undescribed_ops, calls))
            steps.append(step)
            skipped = []
    return steps, list(dict.fromkeys(doubts))
