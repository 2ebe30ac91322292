"""Strongly connected components, by the forward-backward algorithm.

Nodes have a rank, and every cycle contains a back edge: one that does not increase the rank. So a component lies within
one window of overlapping back edges, and contains the head of one. Neo4j finds the descendants and the ancestors of a
head, the pivot; their intersection is its component. The other nodes are partitioned by which searches reached them.
No component spans two partitions, so later searches stay inside one. Doubling the number of pivots in each round keeps
the rounds few and the searches small.
"""

import random
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from explorer.core.database import Database
from explorer.queries.cypher.query import Query, load_query

PIVOT_REACHABILITY = load_query(__package__, "pivot_reachability.cypher")
WITNESS = load_query(__package__, "witness.cypher")
_EXCLUDED_PARTITION = -1


@dataclass(frozen=True)
class Relation:
    """The subgraph in which to find cycles. The predicates are fixed Cypher on `edge` and `node`, never user input."""

    edge_type: str
    rank_property: str
    edge_predicate: str = "true"
    node_predicate: str = "true"

    @cached_property
    def reachability_query(self) -> Query:
        return self._specialize_query(PIVOT_REACHABILITY)

    @cached_property
    def witness_query(self) -> Query:
        return self._specialize_query(WITNESS)

    def _specialize_query(self, query: Query) -> Query:
        return query.substitute_placeholders(
            EDGE_TYPE=self.edge_type,
            RANK=self.rank_property,
            EDGE_PREDICATE=self.edge_predicate,
            NODE_PREDICATE=self.node_predicate,
        )


class BackEdge(NamedTuple):
    """An edge from `tail` to `head`, with `head_rank <= tail_rank`. Ranks are unique within a `group`."""

    group: Hashable
    tail: str
    head: str
    tail_rank: int
    head_rank: int


@dataclass(frozen=True)
class Component:
    """A strongly connected component: its nodes' ranks in ascending order, and the back edges among them."""

    group: Hashable
    ranks: list[int]
    back_edges: list[BackEdge]


@dataclass
class _RankWindow:
    """The ranks from `low` to `high`, inclusive, which the overlapping `back_edges` span."""

    low: int
    high: int
    partitions: dict[int, int] | None  # By rank. A node without an entry is in `default_partition`.
    default_partition: int
    back_edges: list[BackEdge] = field(default_factory=list)

    def get_partition(self, rank: int) -> int:
        return self.default_partition if self.partitions is None else self.partitions.get(rank, self.default_partition)

    def to_parameter(self) -> dict[str, object]:
        partitions = None
        if self.partitions is not None:
            partitions = [self.partitions.get(rank, self.default_partition) for rank in range(self.low, self.high + 1)]
        return {"low": self.low, "high": self.high, "partitions": partitions}


class _PivotResult(NamedTuple):
    pivot_rank: int
    descendants: list[int]
    ancestors: list[int]


def find_strong_components(
    database: Database,
    relation: Relation,
    back_edges: Iterable[BackEdge],
    allowed_ranks: Mapping[Hashable, Collection[int]] | None = None,
    **parameters: Any,
) -> list[Component]:
    """Return the components of `relation` that contain a cycle. `back_edges` must be all its back edges.

    `allowed_ranks` limits each group to some nodes. `parameters` are those of the relation's predicates.
    """
    edges_by_group: defaultdict[Hashable, list[BackEdge]] = defaultdict(list)
    for edge in back_edges:
        edges_by_group[edge.group].append(edge)
    windows = []
    for group, edges in edges_by_group.items():
        if allowed_ranks is None:
            windows += _split_window(_RankWindow(0, 0, None, 0, edges))
        else:
            partitions = dict.fromkeys(allowed_ranks[group], 0)
            windows += _split_window(_RankWindow(0, 0, partitions, _EXCLUDED_PARTITION, edges))
    components: list[Component] = []
    partition_ids, rng, pivots_per_window = count(1), random.Random(0), 1
    while windows:
        pivots = [
            (window_index, edge)
            for window_index, window in enumerate(windows)
            for edge in _sample_pivots(window, pivots_per_window, rng)
        ]
        rows = relation.reachability_query.fetch_value(
            database,
            list[tuple[int, list[int], list[int]]],
            searches=[(edge.head, index, windows[index].get_partition(edge.head_rank)) for index, edge in pivots],
            windows=[window.to_parameter() for window in windows],
            **parameters,
        )
        results_by_window: defaultdict[int, list[_PivotResult]] = defaultdict(list)
        for search_index, descendants, ancestors in rows:
            window_index, edge = pivots[search_index]
            results_by_window[window_index].append(_PivotResult(edge.head_rank, descendants, ancestors))
        for window_index, window in enumerate(windows):
            components += _extract_components(window, results_by_window[window_index], partition_ids)
        searched_windows = [window for index, window in enumerate(windows) if results_by_window[index]]
        windows = [subwindow for window in searched_windows for subwindow in _split_window(window)]
        pivots_per_window *= 2
    return components


def find_witness_cycles(
    database: Database, relation: Relation, components: Sequence[Component], **parameters: Any
) -> list[list[int]]:
    """Return, for each of `components`, the ranks along one of its cycles. The last node has an edge to the first."""
    edges = [
        min(component.back_edges, key=lambda edge: (edge.tail == edge.head, edge.head_rank)) for component in components
    ]
    paths_by_head: dict[str, list[int]] = {}
    # shortestPath rejects a path from a node to itself.
    if pairs := [(edge.tail, edge.head) for edge in edges if edge.tail != edge.head]:
        rows = relation.witness_query.fetch_all(database, tuple[str, list[int]], edges=pairs, **parameters)
        paths_by_head = dict(rows)
    return [paths_by_head.get(edge.head, [edge.head_rank]) for edge in edges]


def _split_window(window: _RankWindow) -> list[_RankWindow]:
    """Return a window for each run of overlapping back edges of `window` that may still lie on a cycle."""
    candidates = [
        edge
        for edge in window.back_edges
        if window.get_partition(edge.head_rank) == window.get_partition(edge.tail_rank) != _EXCLUDED_PARTITION
    ]
    subwindows: list[_RankWindow] = []
    for edge in sorted(candidates, key=lambda edge: edge.head_rank):
        if not subwindows or edge.head_rank > subwindows[-1].high:
            subwindows.append(_RankWindow(edge.head_rank, edge.tail_rank, window.partitions, window.default_partition))
        subwindows[-1].high = max(subwindows[-1].high, edge.tail_rank)
        subwindows[-1].back_edges.append(edge)
    return subwindows


def _sample_pivots(window: _RankWindow, max_count: int, rng: random.Random) -> list[BackEdge]:
    """Return at most `max_count` back edges of `window` that have distinct heads."""
    edges = list({edge.head: edge for edge in window.back_edges}.values())
    return rng.sample(edges, min(max_count, len(edges)))


def _extract_components(
    window: _RankWindow, results: list[_PivotResult], partition_ids: Iterator[int]
) -> list[Component]:
    """Remove the pivots' components from `window` and return them. Refine its partitions by `results`."""
    if window.partitions is None:
        window.partitions = {}
    partitions, components = window.partitions, list[Component]()
    components_by_rank: dict[int, Component] = {}
    for pivot_rank, descendants, ancestors in results:
        for ranks in (descendants, ancestors):
            refined_ids: defaultdict[int, int] = defaultdict(partition_ids.__next__)
            partitions.update({rank: refined_ids[partitions.get(rank, window.default_partition)] for rank in ranks})
        if pivot_rank not in components_by_rank and pivot_rank in descendants:
            component = Component(window.back_edges[0].group, sorted(set(descendants).intersection(ancestors)), [])
            components.append(component)
            components_by_rank |= dict.fromkeys(component.ranks, component)
    finished_ranks = [*components_by_rank, *(result.pivot_rank for result in results)]
    partitions.update(dict.fromkeys(finished_ranks, _EXCLUDED_PARTITION))
    for edge in window.back_edges:
        head_component = components_by_rank.get(edge.head_rank)
        if head_component and head_component is components_by_rank.get(edge.tail_rank):
            head_component.back_edges.append(edge)
    return components
