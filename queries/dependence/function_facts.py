"""The stored facts about the calls, returns and memory of each function."""

from collections.abc import Iterable
from typing import NamedTuple

from explorer.queries.cypher.query import load_query
from explorer.queries.dependence.call_graph import CallGraph
from explorer.queries.dependence.options import Seed
from explorer.queries.ir.profile import get_ir_profile
from explorer.queries.programs.scope import Scope

FUNCTION_FACTS = load_query(__package__, "function_facts.cypher")


class InputEdge(NamedTuple):
    """An edge into a call or a return. `memory_object` is the order of the object whose contents it carries."""

    source: Seed
    operand: int | None
    memory_object: int | None
    is_control: bool
    is_possible: bool


class MemoryState(NamedTuple):
    node: Seed
    kind: str
    memory_object: int
    call: int | None


class Access(NamedTuple):
    node: Seed
    memory_object: int
    mode: str
    earliest: int
    latest: int
    operand: int | None
    is_possible: bool


class FunctionFacts(NamedTuple):
    """`inputs` has the edges into each call and return. `effects` are the ops whose execution is observable."""

    body: int
    inputs: list[tuple[Seed, list[InputEdge]]]
    effects: list[Seed]
    thread_indices: list[Seed]
    states: list[MemoryState]
    accesses: list[Access]
    declared_outputs: list[tuple[int, str, int, int]]  # A position, and the fields of a `Seed`.


class FunctionFactsCache:
    def __init__(self, scope: Scope, call_graph: CallGraph) -> None:
        self._database, self._call_graph, self._query = scope.database, call_graph, FUNCTION_FACTS
        if boundary := get_ir_profile(scope.program.ir).declared_boundary:
            self._query = self._query.substitute_placeholders(DECLARED_OUTPUTS=boundary.results)
        self._has_launches = any(site.is_launch for sites in call_graph.callers.values() for site in sites)
        self._facts: dict[int, FunctionFacts] = {}

    def get_facts(self, body: int) -> FunctionFacts:
        self.prefetch_facts([body])
        return self._facts[body]

    def prefetch_facts(self, bodies: Iterable[int]) -> None:
        """Fetch the facts of `bodies` in one query. A function without callers needs no scan for its exits."""
        graph = self._call_graph
        requests = [
            (
                body,
                graph.unit_ids[body],
                [site.node.element_id for site in graph.sites[body].values()],
                bool(graph.callers[body]) or not graph.symbols[body].is_function,
            )
            for body in set(bodies) - self._facts.keys()
        ]
        if requests:
            rows = self._query.fetch_all(self._database, FunctionFacts, requests=requests, launches=self._has_launches)
            self._facts |= {row.body: row for row in rows}
