"""A function in one alias context, and the dependences between its different memory objects."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from explorer.queries.dependence.aliasing import (
    AliasAnalysis,
    AliasClass,
    AliasContext,
    Hazard,
    LocalClass,
    get_matching_classes,
)
from explorer.queries.dependence.call_graph import CallGraph, CallSite
from explorer.queries.dependence.function_facts import Access
from explorer.queries.dependence.options import Certainty, DependenceOptions
from explorer.queries.dependence.points_to import MemoryObject, NamedLocation, PointsToAnalysis
from explorer.queries.dependence.ports import Port, PortGraph, PortKind, Vertex

Interval = tuple[float, float]  # The earliest and the latest position in execution order.


class Endpoint(NamedTuple):
    """A vertex that writes or reads memory of `classes`.

    A dependence leads from a sender to a receiver with a greater `time` and another object. Going forward, writers
    are senders; going backward, readers are, and times are negated. An endpoint with no `time` connects only to the
    function's boundary, and one that `is_exported` connects to the boundary as well.
    """

    vertex: Vertex
    classes: Collection[AliasClass]
    memory_object: MemoryObject | None
    time: float | None
    is_exported: bool = False


class Invocation:
    """`senders` has the endpoints of each vertex from which the traversal continues through memory."""

    def __init__(
        self,
        ports: PortGraph,
        context: AliasContext,
        call_graph: CallGraph,
        points_to: PointsToAnalysis,
        aliasing: AliasAnalysis,
        options: DependenceOptions,
        certainty: Certainty,
    ) -> None:
        self.ports, self.body, self._aliasing, self._forward = ports, ports.facts.body, aliasing, options.forward
        self._objects, self._is_certain = points_to.objects[self.body], certainty is Certainty.CERTAIN
        self.classes = aliasing.compute_classes(self.body, context)
        counts = Counter(alias_class for classes in self.classes.values() for alias_class in classes)
        # A local class of a single object adds nothing to its memory SSA.
        self._overlaps = {
            memory_object: [item for item in classes if counts[item] > 1 or not isinstance(item, LocalClass)]
            for memory_object, classes in self.classes.items()
        }
        self.senders: defaultdict[Vertex, list[Endpoint]] = defaultdict(list)
        self._receivers: defaultdict[AliasClass, list[Endpoint]] = defaultdict(list)
        self._sorted_receivers: dict[AliasClass, list[Endpoint]] = {}
        self._intervals: dict[int, Interval] = {item.node.order: item[3:5] for item in ports.facts.accesses}
        self.callees: dict[CallSite, Invocation] = {}
        if options.memory:
            self._add_endpoints(call_graph)

    @property
    def has_overlaps(self) -> bool:
        """Whether the function may have dependences that are not stored edges."""
        return bool(self.senders and self._receivers)

    def create_site_endpoint(self, port: Port, alias_class: AliasClass) -> Endpoint:
        """Return the endpoint of a callee's access to memory that it does not receive as an argument."""
        assert port.site
        interval = self._get_interval(port.site)
        return Endpoint(port, [alias_class], None, self._get_time(interval, is_write=not port.is_input), True)

    def create_contents_endpoint(self, value: int) -> Endpoint | None:
        """Return an endpoint for the initial contents of the argument `value`, if it is a pointer."""
        arguments = (item for item in self._objects.values() if item.kind == "argument" and item.origin == value)
        if (memory_object := next(arguments, None)) is None:
            return None
        return Endpoint(value, self._overlaps[memory_object], memory_object, -math.inf)

    def list_receivers(self, alias_class: AliasClass) -> list[Endpoint]:
        """Return the endpoints that match `alias_class`, including calls, in ascending order of time."""
        if alias_class not in self._sorted_receivers:
            receivers = [item for other in get_matching_classes(alias_class) for item in self._receivers.get(other, ())]
            kind = PortKind.SHARED_INPUT if self._forward else PortKind.SHARED_OUTPUT
            receivers += [
                self.create_site_endpoint(Port(site, kind, alias_class), alias_class)
                for site in (self.ports.sites.values() if not isinstance(alias_class, LocalClass) else ())
                if not (site.is_external and self._is_certain)
                and any(self._aliasing.is_used(alias_class, callee) for callee in site.callees)
            ]
            receivers.sort(key=lambda receiver: -math.inf if receiver.time is None else receiver.time)
            self._sorted_receivers[alias_class] = receivers
        return self._sorted_receivers[alias_class]

    def _add_endpoints(self, call_graph: CallGraph) -> None:
        ports, facts = self.ports, self.ports.facts
        for access in facts.accesses:
            if not (access.is_possible and self._is_certain):
                self._add_access(access)
        for state in facts.states:
            memory_object = self._objects.get(state.memory_object)
            if memory_object and state.call is None and (classes := self._aliasing.get_base_classes(memory_object)):
                endpoint = Endpoint(ports.register_node(state.node), classes, memory_object, None, True)
                self._add_endpoint(endpoint, is_write=state.kind == "exit")
        for site in ports.sites.values():
            self._add_site(site)
        symbol = call_graph.symbols[self.body]
        if not symbol.is_function and symbol.name:  # A global's op, and its initializer, define its first value.
            for node in (symbol.root, *(op for op, _ in facts.inputs if op.order not in ports.sites)):
                endpoint = Endpoint(ports.register_node(node), [NamedLocation(self.body)], None, None, True)
                self._add_endpoint(endpoint, is_write=True)

    def _add_access(self, access: Access) -> None:
        ports, interval, mode = self.ports, (access.earliest, access.latest), access.mode
        if mode == "call":
            return
        if access.is_possible:
            op = ports.register_node(access.node)
            self._add_timed_endpoint(op, [Hazard.UNDESCRIBED_OP], None, interval, is_write=mode == "write")
        memory_object = self._objects.get(access.memory_object)
        if not memory_object or not (classes := self._overlaps[memory_object]):
            return
        readers: list[Vertex] = []
        writers: list[Vertex] = []
        if mode in ("read", "write", "return"):
            (writers if mode == "write" else readers).append(ports.register_node(access.node))
        elif mode == "pass":
            site = ports.sites[access.node.order]
            if site.is_external and self._is_certain:
                return
            parameters = ports.list_parameters(site, access.operand)
            readers += [Port(site, PortKind.ARGUMENT_MEMORY, parameter) for parameter in parameters]
            readers += [site.node.order] * site.is_transparent
            writers.append(ports.register_node(ports.call_states[site.node.order][memory_object.order]))
        for vertex in readers:
            self._add_timed_endpoint(vertex, classes, memory_object, interval, is_write=False)
        for vertex in writers:
            self._add_timed_endpoint(vertex, classes, memory_object, interval, is_write=True)

    def _add_site(self, site: CallSite) -> None:
        interval = self._get_interval(site)
        if (site.is_external or site.is_inexact) and not self._is_certain:
            extent = (interval[0], math.inf) if site.is_deferred else interval
            for is_write in (False, True):
                self._add_timed_endpoint(site.node.order, [Hazard.EXTERNAL_CALL], None, extent, is_write=is_write)
        for position, result in enumerate(site.results if not site.is_transparent else ()):
            if memory_object := self.ports.get_result_object(result):
                port, time = Port(site, PortKind.RESULT_MEMORY, position), self._get_time(interval, is_write=True)
                self._add_endpoint(Endpoint(port, self._overlaps[memory_object], memory_object, time), is_write=True)

    def _add_timed_endpoint(
        self,
        vertex: Vertex,
        classes: Collection[AliasClass],
        memory_object: MemoryObject | None,
        interval: Interval,
        *,
        is_write: bool,
    ) -> None:
        # An object's entry and exit states connect it to the boundary, so that an overwrite ends a dependence.
        time = self._get_time(interval, is_write=is_write)
        self._add_endpoint(Endpoint(vertex, classes, memory_object, time, memory_object is None), is_write=is_write)

    def _add_endpoint(self, endpoint: Endpoint, *, is_write: bool) -> None:
        if is_write == self._forward:
            self.senders[endpoint.vertex].append(endpoint)
        else:
            for alias_class in endpoint.classes:
                self._receivers[alias_class].append(endpoint)

    def _get_interval(self, site: CallSite) -> Interval:
        """A function without memory objects executes each call once, in the order of its nodes."""
        return self._intervals.get(site.node.order, (site.node.order, site.node.order))

    def _get_time(self, interval: Interval, *, is_write: bool) -> float:
        position = interval[0] if is_write else interval[1]
        return position if self._forward else -position
