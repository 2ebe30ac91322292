"""The edges between the steps of a slice."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from explorer.core.algorithms import find_reachable
from explorer.core.ids import pack_node_key
from explorer.queries.cypher.query import load_query
from explorer.queries.dependence.expansion import get_memory_edge_type
from explorer.queries.dependence.options import DependenceKind, NodeId
from explorer.queries.dependence.ports import Port, Vertex
from explorer.queries.dependence.search import Search
from explorer.queries.dependence.solver import DependenceSolver

INDUCED_EDGES = load_query(__package__, "induced_edges.cypher")


@dataclass(frozen=True, order=True)
class SliceEdge:
    """An edge between two steps, as (owner, order) pairs. `kind` is value, control, memory, call or global."""

    source: NodeId
    target: NodeId
    kind: str


def fetch_links(solver: DependenceSolver, step_ids: Collection[NodeId]) -> list[SliceEdge]:
    """Return the edges among `step_ids`. One through a memory state connects the steps on both sides of it."""
    scope, options = solver.graph.scope, solver.graph.options
    node_ids = {*step_ids}
    for search in solver.result_searches:
        owners = search.invocation.ports.unit_ids
        node_ids.update((owner, order) for owner in owners for order in search.reached)
    query = INDUCED_EDGES.substitute_placeholders(MEMORY_EDGE=get_memory_edge_type(scope))
    edges = query.fetch_value(
        scope.database,
        list[tuple[NodeId, NodeId, str]],
        units=list({owner for owner, _ in node_ids}),
        keys=[pack_node_key(*node_id) for node_id in node_ids],
        memory=options.memory,
        control=options.control,
    )
    for source, target, kind in _list_solver_edges(solver):
        edges.append((source, target, kind) if options.forward else (target, source, kind))
    successors = defaultdict(list)
    for source, target, _ in edges:
        if source not in step_ids:
            successors[source].append(target)
    links = {
        SliceEdge(source, end, "call" if kind == "memory" and source[0] != end[0] else kind)
        for source, target, kind in edges
        if source in step_ids
        for end in find_reachable([target], lambda node_id: successors.get(node_id, ()))
        if end in step_ids and (end != source or target == source)
    }
    return sorted(links)


def _list_solver_edges(solver: DependenceSolver) -> Iterator[tuple[NodeId, NodeId, str]]:
    """Yield the dependences that are not stored edges, in the direction of the traversal."""
    for search in solver.result_searches:
        for vertex, cause in search.causes.items():
            if not (target := _find_node_id(search, vertex)):
                continue
            while cause and not _find_node_id(cause.search, cause.vertex):
                cause = cause.search.causes[cause.vertex]
            if cause and (source := _find_node_id(cause.search, cause.vertex)) and source != target:
                if cause.search is not search:
                    yield source, target, "call" if isinstance(cause.vertex, Port) else "global"
                elif cause.kind is DependenceKind.MEMORY:
                    yield source, target, "memory"


def _find_node_id(search: Search, vertex: Vertex) -> NodeId | None:
    node = search.invocation.ports.find_node(vertex)
    return node.node_id if node else None
