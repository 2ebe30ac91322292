"""The call sites of a scope, and how each binds its operands to the parameters of its possible callees."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from explorer.queries.cypher.query import load_query
from explorer.queries.dependence.options import DependenceOptions, NodeId, Seed
from explorer.queries.ir.profile import get_ir_profile
from explorer.queries.programs.scope import Scope

SYMBOLS = load_query(__package__, "symbols.cypher")
CALLS = load_query(__package__, "calls.cypher")


class Parameter(NamedTuple):
    element_id: str
    owner: int
    order: int
    type: str | None = None


class Symbol(NamedTuple):
    """A unit. Module-level ops that share values have one `body`, and every other unit is its own body."""

    root: Seed
    body: int
    name: str | None
    op: str
    is_function: bool
    is_defined: bool
    is_public: bool
    is_replaceable: bool  # The linker may choose another definition.
    has_memory: bool
    has_decisions: bool
    parameters: list[Parameter]
    calls: list[tuple[int, int]]  # The order of the using op, and the id of the used unit.
    references: list[tuple[int, int]]


class _CallRow(NamedTuple):
    node: Seed
    is_call: bool
    is_indirect: bool
    is_launch: bool | None
    effects: list[str] | None
    text: str | None
    has_successors: bool | None
    is_deferred: bool | None
    operand_count: int
    has_results: bool
    results: list[Seed]
    operand_orders: list[int]


@dataclass(eq=False, slots=True)
class CallSite:
    """`arguments` has the operand number of each parameter, and is None if that mapping is unknown.

    Parameters past `arguments` are destination buffers, one for each result. A site that `is_transparent` is an
    ordinary node, whose inputs all reach its outputs. An `is_external` site may run code that is not in the graph,
    and only possibly calls its `callees`. One that `is_inexact` may unwind, or run another definition, so beyond its
    callee's summary it has the possible dependences of an external call. One that `is_deferred` may also access memory
    at any later time.
    """

    node: Seed
    body: int
    results: Sequence[Seed]
    callees: Sequence[int] = ()
    arguments: Sequence[int] | None = None
    callee_has_memory: bool = False
    is_launch: bool = False
    is_transparent: bool = True
    is_external: bool = False
    is_inexact: bool = False
    is_deferred: bool = False


@dataclass
class CallGraph:
    """All keys are ids of bodies, except those of `symbols`, which has every unit."""

    symbols: dict[int, Symbol]
    sites: defaultdict[int, dict[int, CallSite]] = field(default_factory=lambda: defaultdict(dict))
    callers: defaultdict[int, list[CallSite]] = field(default_factory=lambda: defaultdict(list))
    unit_ids: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    address_taken: set[int] = field(default_factory=set)

    def is_entry_point(self, body: int) -> bool:
        """Return whether code that is not in the graph may run `body`."""
        return self.symbols[body].is_public or body in self.address_taken or not self.callers[body]


def fetch_call_graph(scope: Scope, options: DependenceOptions) -> CallGraph:
    """Without `options.calls`, every call is external."""
    profile, query = get_ir_profile(scope.program.ir), SYMBOLS
    if profile.declared_boundary:
        query = query.substitute_placeholders(DECLARED_INPUTS=profile.declared_boundary.parameters)
    rows = query.fetch_value(scope.database, list[Symbol], units=scope.unit_ids, **scope.module_range)
    symbols = {symbol.root.owner: symbol for symbol in rows}
    targets, references = defaultdict[NodeId, list[int]](list), defaultdict[int, dict[int, list[int]]](dict)
    exports = {target for symbol in rows for _, target in symbol.calls if not symbols[target].is_function}
    for unit_id, symbol in symbols.items():
        for order, target in symbol.calls:
            # A launch may name an export op, which refers to the kernel.
            functions = [other for _, other in symbols[target].references] if target in exports else [target]
            targets[unit_id, order] += [function for function in functions if symbols[function].is_defined]
        for order, target in symbol.references if unit_id not in exports else ():
            if symbols[target].is_defined and profile.has_memory_facts:
                references[unit_id].setdefault(order, []).append(target)
    graph = CallGraph(symbols)
    for unit_id, symbol in symbols.items():
        graph.unit_ids[symbol.body].append(unit_id)
    graph.address_taken = {target for sites in references.values() for used in sites.values() for target in used}
    if not options.reaches_calls:
        return graph
    sites = [(unit_id, list(orders)) for unit_id, orders in references.items()]
    for row in CALLS.fetch_value(
        scope.database, list[_CallRow], units=scope.unit_ids, references=sites, future_types=profile.future_types
    ):
        owner, order = row.node.node_id
        site = CallSite(row.node, symbols[owner].body, row.results or [row.node] * row.has_results)
        site.is_deferred = bool(row.is_deferred)
        if not options.calls:
            site.is_external = row.is_call and row.effects is None
        elif callees := targets.get((owner, order)):
            _bind_arguments(site, row, [symbols[callee] for callee in callees], scope)
        elif row.effects is None:
            orders = (order, *row.operand_orders)
            named = [target for other in orders for target in references[owner].get(other, ())]
            site.callees = sorted(graph.address_taken if row.is_call and row.is_indirect else set(named))
            site.is_external = True
        graph.sites[site.body][order] = site
        for callee in site.callees:
            graph.callers[callee].append(site)
    return graph


def _bind_arguments(site: CallSite, row: _CallRow, callees: Sequence[Symbol], scope: Scope) -> None:
    profile, parameters = get_ir_profile(scope.program.ir), callees[0].parameters
    site.callees, site.is_launch = [callee.body for callee in callees], bool(row.is_launch)
    arguments: Sequence[int] | None = range(row.operand_count)
    if row.text is not None:
        arguments = profile.find_launch_arguments(row.text, row.operand_count, [item.type for item in parameters])
    if len(callees) == 1 and arguments is not None and len(parameters) - len(arguments) in (0, len(site.results)):
        site.is_inexact = site.is_deferred or bool(row.has_successors) or callees[0].is_replaceable
        site.arguments, site.callee_has_memory = arguments, callees[0].has_memory
        # A launch with effects of its own describes its accesses, and the edges at it already reflect them.
        site.is_transparent = bool(row.effects) or not profile.has_memory_facts
    elif profile.has_memory_facts and not site.is_launch and row.effects is None:  # Such as a variadic call.
        site.is_external = True
