"""The path by which a forward traversal reached a vertex."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from explorer.queries.cypher.query import load_query
from explorer.queries.dependence.expansion import build_edge_filter, build_edge_fragments
from explorer.queries.dependence.options import Certainty, DependenceKind, DependenceOptions, Seed
from explorer.queries.dependence.ports import Port, PortKind, Vertex
from explorer.queries.dependence.search import Cause, Overlap, Search
from explorer.queries.dependence.solver import DependenceSolver
from explorer.queries.programs.scope import Scope

SHORTEST_PATH = load_query(__package__, "shortest_path.cypher")
# A certain witness shows the inside of at most this many callees that carry the dependence through memory.
_MAX_EXPANDED_CALLS = 16
_MAX_NESTING_DEPTH = 100  # Python limits recursion. Deeper callees are taken to have a possible dependence.
_MAX_DIRECT_ENDPOINTS = 4  # Each pair of them is a search of its own.
_VALUE_PORT_KINDS = (PortKind.ARGUMENT, PortKind.RESULT, PortKind.ANY_OUTPUT)


class _Segment(NamedTuple):
    nodes: list[Seed]
    edges: list[tuple[DependenceKind, bool]]  # The kind, and whether the edge is only possible.


@dataclass(frozen=True)
class Hop:
    """A node, and the dependence by which it follows the previous one. A port has no node."""

    node: Seed | None
    kind: DependenceKind | None
    is_possible: bool = False
    overlaps: Sequence[Overlap] = field(default=())


class WitnessBuilder:
    def __init__(self, solver: DependenceSolver) -> None:
        self._solver = solver
        self._callee_paths: dict[tuple[Search, Port], list[Hop]] = {}
        self._nesting_depth = 0

    def build_path(self, search: Search, end: Vertex) -> list[Hop]:
        """Return the hops from a seed, or from the entry of a summary, to `end`."""
        hops: list[Hop] = []  # In reverse.
        vertex = end
        while True:
            if isinstance(vertex, int) and vertex not in search.causes:
                nodes, edges = self._find_segment(search, vertex)
                hops += reversed(list(self._convert_segment(search, nodes, edges)))
                vertex = nodes[0].order
            node = search.invocation.ports.find_node(vertex)
            if (cause := search.causes[vertex]) is None:
                return [Hop(node, None), *reversed(hops)]
            hops += reversed(self._convert_cause(node, cause))
            search, vertex = cause.search, cause.vertex

    def _convert_cause(self, node: Seed | None, cause: Cause) -> list[Hop]:
        hop = Hop(node, cause.kind, cause.is_possible, [cause.overlap] if cause.overlap else ())
        if cause.return_op:
            return [replace(hop, node=cause.return_op), Hop(node, DependenceKind.CALL)]
        if cause.summary and isinstance(cause.vertex, Port):
            is_by_value = cause.vertex.kind in _VALUE_PORT_KINDS and cause.summary[1].kind in _VALUE_PORT_KINDS
            return [*self._expand_call(*cause.summary, is_by_value=is_by_value), hop]
        return [hop]

    def _convert_segment(
        self, search: Search, nodes: Sequence[Seed], edges: Sequence[tuple[DependenceKind, bool]]
    ) -> Iterator[Hop]:
        """Yield a hop for each node but the first. A call that Neo4j crossed is expanded like any other."""
        for index, (kind, is_possible) in enumerate(edges, 1):
            node, site = nodes[index], search.invocation.ports.sites.get(nodes[index].order)
            calls = site, search.invocation.ports.sites.get(nodes[index - 1].order)
            is_external = kind is DependenceKind.MEMORY and any(call and call.is_external for call in calls)
            if kind is DependenceKind.CONTROL and site and site.is_external and site.results:
                is_external = self._solver.certainty is Certainty.POSSIBLE
            is_inexact = site is not None and site.is_inexact and self._solver.certainty is Certainty.POSSIBLE
            yield Hop(node, kind, is_possible or is_external or is_inexact)
            if site and not site.is_transparent and not is_inexact:
                is_result = node in site.results or index == len(edges)
                target = node if is_result else nodes[index + 1]
                is_by_value = kind is DependenceKind.OPERAND and (is_result or edges[index][0] is kind)
                crossing = self._solver.summaries.find_crossing(search, site, nodes[index - 1].order, target.order)
                if crossing and (hops := self._expand_call(*crossing, is_by_value=is_by_value)):
                    yield from (*hops, Hop(node, DependenceKind.CALL))

    def _expand_call(self, summary: Search, exit_port: Port, *, is_by_value: bool) -> list[Hop]:
        """Return the path through a callee, if it has a possible dependence or is one of the first through memory."""
        is_informative = not is_by_value and len(self._callee_paths) < _MAX_EXPANDED_CALLS
        if self._solver.certainty is Certainty.CERTAIN and not is_informative:
            return []
        if self._nesting_depth >= _MAX_NESTING_DEPTH:
            return [Hop(None, DependenceKind.CALL, is_possible=True)]
        if (summary, exit_port) not in self._callee_paths:
            self._callee_paths[summary, exit_port] = []  # A recursive call is not expanded again.
            self._nesting_depth += 1
            hops = self.build_path(summary, exit_port)
            self._nesting_depth -= 1
            if is_informative or any(hop.is_possible for hop in hops):
                self._callee_paths[summary, exit_port] = [Hop(None, DependenceKind.CALL), *hops[1:]]
                return self._callee_paths[summary, exit_port]
        return []

    def _find_segment(self, search: Search, end: int) -> _Segment:
        expansion, graph = search.reached[end], self._solver.graph
        target = search.invocation.ports.nodes[end]
        pairs = [(seed, target) for seed in sorted(expansion.seeds, key=lambda seed: abs(seed.order - end))]
        edge_filter = build_edge_filter(graph.options, self._solver.certainty)
        segment = _fetch_segment(graph.scope, pairs, **edge_filter, cut_edges=expansion.cut_edges, avoids_calls=False)
        assert segment, "a reached node has a path from a seed of the traversal that reached it"
        return segment


def find_direct_path(
    scope: Scope, starts: Sequence[Seed], ends: Sequence[Seed], options: DependenceOptions
) -> list[Hop] | None:
    """Return a certain path that stays in one function and crosses no call. That needs no facts about the program."""
    pairs = [(start, end) for start in starts[:_MAX_DIRECT_ENDPOINTS] for end in ends[:_MAX_DIRECT_ENDPOINTS]]
    pairs = [(start, end) for start, end in pairs if start.owner == end.owner]
    if not pairs or not set(starts).isdisjoint(ends):
        return None
    edge_filter = build_edge_filter(options, Certainty.CERTAIN)
    if not (segment := _fetch_segment(scope, pairs, **edge_filter, cut_edges=[], avoids_calls=True)):
        return None
    kinds = [None, *(kind for kind, _ in segment.edges)]
    return [Hop(node, kind) for node, kind in zip(segment.nodes, kinds, strict=True)]


def _fetch_segment(scope: Scope, pairs: Sequence[tuple[Seed, Seed]], **parameters: object) -> _Segment | None:
    """Prefer data dependences, which are more informative than a shorter path through a condition."""
    query = SHORTEST_PATH.substitute_placeholders(**build_edge_fragments(scope))
    parameters["pairs"] = [(start.element_id, end.element_id) for start, end in pairs]
    segments = query.fetch_all(scope.database, _Segment, **parameters)
    if segments and any(kind is DependenceKind.CONTROL for kind, _ in segments[0].edges):
        segments = query.fetch_all(scope.database, _Segment, **parameters | {"control": False}) or segments
    return segments[0] if segments else None
