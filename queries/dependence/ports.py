"""The ports at a function's boundary and at its call sites, and the links between them and its nodes."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from explorer.queries.dependence.call_graph import CallGraph, CallSite
from explorer.queries.dependence.function_facts import FunctionFacts, InputEdge
from explorer.queries.dependence.options import Certainty, DependenceKind, DependenceOptions, Seed
from explorer.queries.dependence.points_to import MemoryObject


class PortKind(IntEnum):
    """The inputs of a function, followed by its outputs. A port's key is a position unless a comment says otherwise."""

    ARGUMENT = auto()
    ARGUMENT_MEMORY = auto()
    CONTROL = auto()  # Whether the call executes. No key.
    LAUNCH = auto()  # The sizes of a kernel's grid. No key.
    ANY_INPUT = auto()  # For a site with unknown argument positions. No key.
    SHARED_INPUT = auto()  # The key is an alias class.
    RESULT = auto()
    RESULT_MEMORY = auto()
    WRITTEN_MEMORY = auto()
    UPDATED_ARGUMENT = auto()  # The previous value of an argument that the function writes.
    ANY_OUTPUT = auto()  # No key.
    SHARED_OUTPUT = auto()  # The key is an alias class.


SHARED_PORT_KINDS = (PortKind.SHARED_INPUT, PortKind.SHARED_OUTPUT)


class Port(NamedTuple):
    """`site` is None at the function's own boundary. A site's ports are numbered like those of its callee."""

    site: CallSite | None
    kind: PortKind
    key: Hashable = None

    def with_site(self, site: CallSite | None) -> "Port":
        return Port(site, self.kind, self.key)

    @property
    def is_input(self) -> bool:
        return self.kind < PortKind.RESULT


Vertex = int | Port  # A node's order, or a port.


class Link(NamedTuple):
    """A dependence that Python follows. `return_op` is the op through which a value reaches a result port."""

    target: Vertex
    kind: DependenceKind
    is_possible: bool = False
    return_op: Seed | None = None


class PortGraph:
    """The links of one function, in the direction of the traversal.

    `cut_edges` has, for each site, the (source, target) orders of the stored edges that Neo4j must not follow.
    """

    def __init__(
        self,
        facts: FunctionFacts,
        call_graph: CallGraph,
        objects: dict[int, MemoryObject],
        options: DependenceOptions,
        certainty: Certainty,
    ) -> None:
        self.facts, self.sites = facts, call_graph.sites[facts.body]
        self._symbol, self._objects, self._options = call_graph.symbols[facts.body], objects, options
        self.unit_ids = call_graph.unit_ids[facts.body]
        self._is_certain = certainty is Certainty.CERTAIN
        enabled = {DependenceKind.MEMORY: options.memory, DependenceKind.CONTROL: options.control}
        self._disabled_kinds = [kind for kind, is_enabled in enabled.items() if not is_enabled]
        self._has_callers = bool(call_graph.callers[facts.body])
        self.links: defaultdict[Vertex, list[Link]] = defaultdict(list)
        self.nodes: dict[int, Seed] = {}
        self.cut_edges: defaultdict[CallSite, list[tuple[int, int]]] = defaultdict(list)
        self.site_ports: defaultdict[CallSite, dict[Port, None]] = defaultdict(dict)
        # The ports at which the traversal enters each site, with the node that precedes each.
        self.site_entries: defaultdict[CallSite, list[tuple[int, Port]]] = defaultdict(list)
        # The (object, operand) pairs of each call and return, and the states after each call.
        self._operand_objects: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        self.call_states: defaultdict[int, dict[int, Seed]] = defaultdict(dict)
        self._entry_states = {state.memory_object: state.node for state in facts.states if state.kind == "entry"}
        self._result_objects = {item.origin: item for item in objects.values() if item.kind == "result"}
        for access in facts.accesses:
            if access.operand is not None:
                self._operand_objects[access.node.order].append((access.memory_object, access.operand))
        for state in facts.states:
            if state.call is not None:
                self.call_states[state.call][state.memory_object] = state.node
        self._add_parameters()
        for op, edges in facts.inputs:
            if site := self.sites.get(op.order):
                self._add_site(site, edges)
            else:
                self._add_return(op, edges)

    def register_node(self, node: Seed) -> int:
        self.nodes[node.order] = node
        return node.order

    def find_node(self, vertex: Vertex) -> Seed | None:
        """Return the node of `vertex`, which for a site's port is the call."""
        if isinstance(vertex, int):
            return self.nodes[vertex]
        return vertex.site.node if vertex.site else None

    def list_parameters(self, site: CallSite, operand: int | None) -> list[int]:
        """Return the numbers of the callee's parameters that receive `operand`."""
        arguments = site.arguments or ()
        if isinstance(arguments, range):
            return [arguments.index(operand)] if operand is not None and operand in arguments else []
        return [parameter for parameter, other in enumerate(arguments) if other == operand]

    def get_result_object(self, result: Seed) -> MemoryObject | None:
        return self._result_objects.get(result.order)

    def _add_link(
        self,
        source: Seed | Port,
        target: Seed | Port,
        kind: DependenceKind = DependenceKind.CALL,
        is_possible: bool = False,
        return_op: Seed | None = None,
    ) -> None:
        if kind in self._disabled_kinds or (is_possible and self._is_certain):
            return
        start, end = self._register_vertex(source), self._register_vertex(target)
        if not self._options.forward:
            start, end = end, start
        if isinstance(start, int) and isinstance(end, Port) and end.site and not is_possible:
            self.site_entries[end.site].append((start, end))
        self.links[start].append(Link(end, kind, is_possible, return_op))

    def _register_vertex(self, item: Seed | Port) -> Vertex:
        if isinstance(item, Seed):
            return self.register_node(item)
        if item.site:
            self.site_ports[item.site][item] = None
        return item

    def _add_parameters(self) -> None:
        facts, any_input, any_output = self.facts, Port(None, PortKind.ANY_INPUT), Port(None, PortKind.ANY_OUTPUT)
        for position, parameter in enumerate(self._symbol.parameters):
            self._add_link(Port(None, PortKind.ARGUMENT, position), Seed(*parameter[:3]))
            self._add_link(any_input, Port(None, PortKind.ARGUMENT, position))
        for state in facts.states if self._options.memory else ():
            memory_object = self._objects.get(state.memory_object)
            if not memory_object or memory_object.kind != "argument":
                continue
            if state.kind == "entry":
                self._add_link(port := Port(None, PortKind.ARGUMENT_MEMORY, memory_object.index), state.node)
                self._add_link(any_input, port)
            elif state.kind == "exit":
                self._add_link(state.node, port := Port(None, PortKind.WRITTEN_MEMORY, memory_object.index))
                self._add_link(port, any_output)
                updated = Port(None, PortKind.UPDATED_ARGUMENT, memory_object.index)
                for kind in (PortKind.ARGUMENT, PortKind.ARGUMENT_MEMORY):
                    self._add_link(Port(None, kind, memory_object.index), updated)
        for position, element_id, owner, order in facts.declared_outputs:
            self._add_link(Seed(element_id, owner, order), port := Port(None, PortKind.RESULT, position))
            self._add_link(port, any_output)
        control, launch = Port(None, PortKind.CONTROL), Port(None, PortKind.LAUNCH)
        self._add_link(launch, control, DependenceKind.CONTROL)
        for op in facts.effects:
            self._add_link(control, op, DependenceKind.CONTROL)
        for op in facts.thread_indices:
            self._add_link(launch, op)

    def _add_return(self, op: Seed, edges: Sequence[InputEdge]) -> None:
        self.register_node(op)
        if op.element_id in self._options.excluded_nodes:
            return
        positions = {edge.operand for edge in edges if edge.operand is not None}
        for edge in edges:
            if edge.memory_object is not None:
                operands = self._list_operands(op, edge.memory_object)
                ports = [Port(None, PortKind.RESULT_MEMORY, operand) for operand in operands]
            else:
                operands = list(positions) if edge.operand is None else [edge.operand]
                ports = [Port(None, PortKind.RESULT, operand) for operand in operands]
            for port in ports:
                self._add_link(edge.source, port, _get_edge_kind(edge), edge.is_possible, op)
                self._add_link(port, Port(None, PortKind.ANY_OUTPUT))

    def _add_site(self, site: CallSite, edges: Sequence[InputEdge]) -> None:
        call, states = self.register_node(site.node), self.call_states[site.node.order]
        if not site.is_transparent and (self._is_certain or not site.is_inexact):
            outputs = [*states.values(), *(result for result in site.results if result != site.node)]
            self.cut_edges[site] += [(edge.source.order, call) for edge in edges]
            self.cut_edges[site] += [(call, output.order) for output in outputs]
        elif site.is_external:
            # A condition decides only the call's possible effects, and not its results.
            is_controlled = not site.results or (self._options.calls and not self._is_certain)
            kinds = {DependenceKind.CONTROL: is_controlled, DependenceKind.MEMORY: not self._is_certain}
            followed = [edge for edge in edges if edge.operand is not None or kinds.get(_get_edge_kind(edge), True)]
            sources = {edge.source.order for edge in edges} - {edge.source.order for edge in followed}
            self.cut_edges[site] += [(source, call) for source in sources]
            self.cut_edges[site] += [(call, state.order) for state in states.values() if self._is_certain]
        if site.is_transparent:
            is_possible = site.is_external and bool(site.results)
            self._add_link(Port(None, PortKind.CONTROL), site.node, DependenceKind.CONTROL, is_possible)
            for result in site.results:
                if state := self._find_result_state(result):
                    self._add_link(site.node, state, DependenceKind.MEMORY, site.is_external)
        if site.arguments is not None:
            self._add_site_inputs(site, edges)
            self._add_site_outputs(site, len(site.arguments))
        elif site.callees:
            self._add_link(site.node, Port(site, PortKind.ANY_INPUT), is_possible=site.is_external)
            self._add_link(Port(site, PortKind.ANY_OUTPUT), site.node, is_possible=site.is_external)
            # The condition of an indirect call, and its target, decide which effects happen.
            self._add_link(site.node, Port(site, PortKind.CONTROL), DependenceKind.CONTROL, site.is_external)

    def _add_site_inputs(self, site: CallSite, edges: Sequence[InputEdge]) -> None:
        operands_with_objects = {operand for _, operand in self._operand_objects[site.node.order]}
        for edge in edges:
            if edge.is_control and edge.operand is None:
                ports = [Port(site, PortKind.CONTROL)]
            elif edge.memory_object is not None:
                operands = self._list_operands(site.node, edge.memory_object)
                parameters = [parameter for operand in operands for parameter in self.list_parameters(site, operand)]
                ports = [Port(site, PortKind.ARGUMENT_MEMORY, parameter) for parameter in parameters]
            else:
                parameters = self.list_parameters(site, edge.operand)
                ports = [Port(site, PortKind.ARGUMENT, parameter) for parameter in parameters]
                # A kernel receives a tensor as a buffer that holds it.
                if site.callee_has_memory and edge.operand not in operands_with_objects:
                    ports += [Port(site, PortKind.ARGUMENT_MEMORY, parameter) for parameter in parameters]
            for port in ports or [Port(site, PortKind.LAUNCH)]:
                self._add_link(edge.source, port, _get_edge_kind(edge), edge.is_possible)
        if self._has_callers:
            self._add_link(Port(None, PortKind.CONTROL), Port(site, PortKind.CONTROL), DependenceKind.CONTROL)
        if site.is_launch:
            for result in site.results:
                self._add_link(Port(site, PortKind.LAUNCH), result)
        elif self._has_callers:
            self._add_link(Port(None, PortKind.LAUNCH), Port(site, PortKind.LAUNCH))

    def _add_site_outputs(self, site: CallSite, argument_count: int) -> None:
        if site.is_transparent:
            self._add_link(Port(site, PortKind.ANY_OUTPUT), site.node)
            return
        for position, result in enumerate(site.results):
            self._add_link(Port(site, PortKind.RESULT, position), result)
            if site.callee_has_memory:
                self._add_link(Port(site, PortKind.WRITTEN_MEMORY, argument_count + position), result)
            if state := self._find_result_state(result):
                self._add_link(Port(site, PortKind.RESULT_MEMORY, position), state, DependenceKind.MEMORY)
        states, tied_parameters = self.call_states[site.node.order], set(range(argument_count))
        for memory_object, operand in self._operand_objects[site.node.order]:
            for parameter in self.list_parameters(site, operand) if memory_object in states else ():
                tied_parameters.discard(parameter)
                port = Port(site, PortKind.WRITTEN_MEMORY, parameter)
                self._add_link(port, states[memory_object], DependenceKind.MEMORY)
        # A tensor that a kernel updates in place is one of the results.
        for parameter in tied_parameters if site.callee_has_memory else ():
            for result in site.results:
                self._add_link(Port(site, PortKind.WRITTEN_MEMORY, parameter), result)
                self._add_link(Port(site, PortKind.UPDATED_ARGUMENT, parameter), result)

    def _find_result_state(self, result: Seed) -> Seed | None:
        memory_object = self.get_result_object(result)
        return self._entry_states.get(memory_object.order) if memory_object else None

    def _list_operands(self, op: Seed, memory_object: int) -> Iterable[int]:
        return dict.fromkeys(operand for other, operand in self._operand_objects[op.order] if other == memory_object)


def _get_edge_kind(edge: InputEdge) -> DependenceKind:
    if edge.is_control:
        return DependenceKind.CONTROL
    return DependenceKind.OPERAND if edge.memory_object is None else DependenceKind.MEMORY
