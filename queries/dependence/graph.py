"""The facts about a scope that its traversals share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from threading import RLock

from explorer.queries.dependence.aliasing import AliasAnalysis, AliasContext
from explorer.queries.dependence.call_graph import CallSite, fetch_call_graph
from explorer.queries.dependence.function_facts import FunctionFactsCache
from explorer.queries.dependence.invocations import Invocation
from explorer.queries.dependence.options import Certainty, DependenceOptions
from explorer.queries.dependence.points_to import PointsToAnalysis
from explorer.queries.dependence.ports import PortGraph
from explorer.queries.node_selectors.resolver import Unit, fetch_units
from explorer.queries.programs.scope import Scope

_MAX_CACHED_GRAPHS = 4


class DependenceGraph:
    """The call graph and the points-to sets are computed at once, and the rest for each function on first use."""

    def __init__(self, scope: Scope, options: DependenceOptions) -> None:
        self.scope, self.options, self.lock = scope, options, RLock()
        self.call_graph = fetch_call_graph(scope, options)
        self.points_to = PointsToAnalysis(scope, self.call_graph, options)
        self.facts = FunctionFactsCache(scope, self.call_graph)
        self.invocations = {certainty: InvocationCache(self, certainty) for certainty in Certainty}

    @cached_property
    def units(self) -> dict[int, Unit]:
        return {unit.id: unit for unit in fetch_units(self.scope)}

    @cached_property
    def certainties(self) -> list[Certainty]:
        """The certainties at which a traversal may reach more nodes, in ascending order of reach."""
        graph = self.call_graph
        has_memory = any(symbol.has_memory for symbol in graph.symbols.values())
        has_external_calls = any(
            site.is_external or site.is_inexact for sites in graph.sites.values() for site in sites.values()
        )
        has_decisions = any(symbol.has_decisions for symbol in graph.symbols.values())
        return list(Certainty) if has_memory or has_external_calls or has_decisions else [Certainty.CERTAIN]


class InvocationCache:
    """The invocations of a graph's functions, at one certainty."""

    def __init__(self, graph: DependenceGraph, certainty: Certainty) -> None:
        self._graph, self._certainty = graph, certainty
        self.aliasing = AliasAnalysis(
            graph.call_graph, graph.points_to, certainty, assume_noalias=graph.options.assume_noalias
        )
        self._port_graphs: dict[int, PortGraph] = {}
        self._invocations: dict[tuple[int, AliasContext], Invocation] = {}

    def get_entry_invocation(self, body: int) -> Invocation:
        """Return the invocation of `body` by any caller."""
        return self._get_invocation(body, self.aliasing.get_entry_context(body))

    def get_callee_invocation(self, caller: Invocation, site: CallSite, callee: int) -> Invocation:
        if site.arguments is None:
            return self.get_entry_invocation(callee)
        if site not in caller.callees:
            caller.callees[site] = self._get_invocation(callee, self.aliasing.bind_context(site, caller.classes))
        return caller.callees[site]

    def _get_invocation(self, body: int, context: AliasContext) -> Invocation:
        if (body, context) not in self._invocations:
            graph, settings = self._graph, (self._graph.options, self._certainty)
            if body not in self._port_graphs:
                objects = graph.points_to.objects[body]
                self._port_graphs[body] = PortGraph(graph.facts.get_facts(body), graph.call_graph, objects, *settings)
            analyses = graph.call_graph, graph.points_to, self.aliasing
            self._invocations[body, context] = Invocation(self._port_graphs[body], context, *analyses, *settings)
        return self._invocations[body, context]


@dataclass(frozen=True)
class _ScopeKey:
    """A stored program never changes, so its connection, its id and the selected modules identify a scope."""

    identity: tuple[int, ...]
    scope: Scope = field(compare=False)


@contextmanager
def open_dependence_graph(scope: Scope, options: DependenceOptions) -> Iterator[DependenceGraph]:
    """Yield the graph of `scope` for exclusive use. The most recent graphs are kept for later queries."""
    identity = id(scope.database), scope.program.id, *scope.module_range.values()
    graph = _create_graph(_ScopeKey(identity, scope), options)
    with graph.lock:
        yield graph


@lru_cache(maxsize=_MAX_CACHED_GRAPHS)
def _create_graph(key: _ScopeKey, options: DependenceOptions) -> DependenceGraph:
    return DependenceGraph(key.scope, options)
