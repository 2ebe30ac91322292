"""Traversal of the stored dependence edges, for several searches in one statement."""

import random
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from explorer.core.algorithms import find_reachable
from explorer.core.ids import pack_edge_key
from explorer.queries.cypher.query import load_query
from explorer.queries.dependence.invocations import Invocation
from explorer.queries.dependence.options import Certainty, DependenceOptions
from explorer.queries.dependence.results import NodeGroup
from explorer.queries.dependence.search import Expansion, Search
from explorer.queries.ir.profile import get_ir_profile
from explorer.queries.programs.scope import Scope

CLOSURE = load_query(__package__, "closure.cypher")
FUNCTION_EDGES = load_query(__package__, "function_edges.cypher")
_IS_FOLLOWED = """CASE type(edge)
  WHEN 'FLOWS_TO' THEN $control OR edge.control IS NULL
  WHEN 'CONTROLS' THEN $control AND ($possible OR edge.possible IS NULL)
  ELSE $memory AND ($possible OR edge.possible IS NULL)
END"""


def get_memory_edge_type(scope: Scope) -> str:
    return "MEMORY_FLOWS_TO" if get_ir_profile(scope.program.ir).has_memory_facts else "WRITES"


def build_edge_fragments(scope: Scope, *, forward: bool = True) -> dict[str, str]:
    """Return the placeholders that go with the parameters of `build_edge_filter`."""
    fragments = {"MEMORY_EDGE": get_memory_edge_type(scope), "IS_FOLLOWED": _IS_FOLLOWED}
    return fragments if forward else fragments | {"ARROW_START": "<-", "ARROW_END": "-"}


def build_edge_filter(options: DependenceOptions, certainty: Certainty) -> dict[str, object]:
    """Return the statement parameters that select the edges to follow."""
    return {
        "memory": options.memory,
        "control": options.control,
        "possible": certainty is Certainty.POSSIBLE,
        "excluded": list(options.excluded_nodes),
    }


class _FunctionEdges(NamedTuple):
    """The edges of a function, without those that `cut_edges` has."""

    successors: dict[int, list[int]]
    element_ids: dict[int, str]
    cut_edges: list[int]


class Expander:
    def __init__(self, scope: Scope, options: DependenceOptions, certainty: Certainty) -> None:
        fragments, depth = build_edge_fragments(scope, forward=options.forward), str(int(options.max_depth or 0) or "")
        self._query, self._database = CLOSURE.substitute_placeholders(**fragments, MAX_DEPTH=depth), scope.database
        self._edge_query, self._forward = FUNCTION_EDGES.substitute_placeholders(**fragments), options.forward
        self._fetched_edges: dict[int, _FunctionEdges] = {}
        self._is_depth_limited = bool(options.max_depth)
        self._parameters = build_edge_filter(options, certainty)
        self._parameters |= {"stop_nodes": list(options.stop_nodes)}

    def expand_locally(self, search: Search) -> list[int]:
        """Like `expand_searches`, but on a copy of the function's edges, and without details.

        This is for a long chain of calls that each pass values on separately, which would take a statement for each.
        """
        successors, element_ids, cut_edges = self._get_edges(search.invocation)
        seeds, reached = [seed for seed in search.pending.values() if seed.order not in search.reached], search.reached
        search.pending.clear()
        orders = find_reachable(
            [seed.order for seed in seeds], lambda node: (other for other in successors[node] if other not in reached)
        )
        reached |= dict.fromkeys(orders, Expansion(seeds, cut_edges))
        search.nodes_without_group += [element_ids[order] for order in orders]
        return orders

    def expand_frontier(self, search: Search, frontier: Iterable[int]) -> list[int]:
        """Reach only the pending seeds and the successors of `frontier`, on a copy of the edges. Return those."""
        successors, element_ids, cut_edges = self._get_edges(search.invocation)
        candidates = {*search.pending, *(other for node in frontier for other in successors[node])}
        orders = sorted(order for order in candidates if order not in search.reached)
        search.pending.clear()
        search.reached |= dict.fromkeys(orders, Expansion((), cut_edges))
        search.nodes_without_group += [element_ids[order] for order in orders]
        return orders

    def _get_edges(self, invocation: Invocation) -> _FunctionEdges:
        if invocation.body not in self._fetched_edges:
            self._fetched_edges[invocation.body] = self._fetch_edges(invocation)
        return self._fetched_edges[invocation.body]

    def _fetch_edges(self, invocation: Invocation) -> _FunctionEdges:
        rows = self._edge_query.fetch_value(
            self._database, list[tuple[int, str, list[int]]], units=invocation.ports.unit_ids, **self._parameters
        )
        edges = [edge for edges in invocation.ports.cut_edges.values() for edge in edges]
        cut_edges = set(edges) if self._forward else {(target, source) for source, target in edges}
        successors = {
            order: [other for other in others if (order, other) not in cut_edges] for order, _, others in rows
        }
        element_ids = {order: element_id for order, element_id, _ in rows}
        return _FunctionEdges(successors, element_ids, [pack_edge_key(*edge) for edge in edges])

    def expand_searches(
        self, searches: Sequence[Search], list_cut_edges: Callable[[Invocation], list[int]], *, details: bool
    ) -> Iterator[tuple[Search, list[int]]]:
        """Traverse from the pending seeds, and yield each search with the orders of the nodes that it reached."""
        indices = {invocation: index for index, invocation in enumerate({search.invocation for search in searches})}
        cut_edges = [list_cut_edges(invocation) for invocation in indices]
        worklists = {search: list(search.pending.values()) for search in searches}
        for search, seeds in worklists.items():
            search.pending.clear()
            if len(seeds) > 1:
                random.Random(0).shuffle(seeds)
        # Neo4j traverses from each seed separately. With growing batches, later ones stop at nodes already reached.
        batch_size = sys.maxsize if self._is_depth_limited else 4
        while batch := [(search, seeds[:batch_size]) for search, seeds in worklists.items() if seeds]:
            requests = [
                (number, [seed.element_id for seed in seeds], list(search.reached), indices[search.invocation])
                for number, (search, seeds) in enumerate(batch)
            ]
            expansions = [Expansion(seeds, cut_edges[indices[search.invocation]]) for search, seeds in batch]
            for group in self._query.fetch_value(
                self._database,
                list[NodeGroup],
                searches=requests,
                cut_edges=cut_edges,
                details=details,
                forward=self._forward,
                **self._parameters,
            ):
                search = batch[group.search_number][0]
                search.reached |= dict.fromkeys(group.orders, expansions[group.search_number])
                if details:
                    search.groups.append(group)
                yield search, group.orders
            for search, _ in batch:
                worklists[search] = [
                    seed for seed in worklists[search][batch_size:] if seed.order not in search.reached
                ]
            batch_size *= 8
