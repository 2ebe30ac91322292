"""Which different memory objects may overlap, in one calling context.

Memory SSA links the accesses of one object. Every object also has alias classes, and a write can reach a read of
another object, in the same or another function, if the two have matching classes.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from explorer.core.algorithms import find_reachable
from explorer.queries.dependence.call_graph import CallGraph, CallSite
from explorer.queries.dependence.options import Certainty
from explorer.queries.dependence.points_to import (
    UNKNOWN_LOCATION,
    Location,
    MemoryObject,
    NamedLocation,
    PointsToAnalysis,
)

# An object with more shared locations gets an unknown address instead, which bounds the number of summaries.
_MAX_LOCATIONS = 32


class Hazard(Enum):
    """An alias class that gives only possible dependences."""

    EXTERNAL_ARGUMENT = auto()
    EXTERNAL_CALL = auto()
    UNDESCRIBED_OP = auto()
    UNKNOWN_ADDRESS = auto()
    EXPOSED = auto()
    GLOBAL = auto()
    PUBLIC_GLOBAL = auto()


_HAZARD_PAIRS = (
    (Hazard.EXTERNAL_ARGUMENT, Hazard.EXTERNAL_ARGUMENT),
    (Hazard.EXTERNAL_ARGUMENT, Hazard.PUBLIC_GLOBAL),
    (Hazard.EXTERNAL_CALL, Hazard.EXTERNAL_CALL),
    (Hazard.EXTERNAL_CALL, Hazard.EXPOSED),
    (Hazard.EXTERNAL_CALL, Hazard.GLOBAL),
    (Hazard.UNDESCRIBED_OP, Hazard.EXPOSED),
    *((Hazard.UNKNOWN_ADDRESS, other) for other in Hazard if other is not Hazard.GLOBAL),
)
_MATCHING_HAZARDS = {
    hazard: frozenset(pair[1 - pair.index(hazard)] for pair in _HAZARD_PAIRS if hazard in pair) for hazard in Hazard
}


@dataclass(frozen=True, slots=True)
class LocalClass:
    """An alias class that has no meaning outside one invocation."""

    key: Hashable


AliasClass = Location | Hazard | LocalClass
AliasContext = frozenset[tuple[int, AliasClass]]  # The classes that a function's parameters have, by number.


def get_matching_classes(alias_class: AliasClass) -> Iterable[AliasClass]:
    return _MATCHING_HAZARDS[alias_class] if isinstance(alias_class, Hazard) else (alias_class,)


class AliasAnalysis:
    """With `Certainty.CERTAIN`, no object has a `Hazard`."""

    def __init__(
        self, call_graph: CallGraph, points_to: PointsToAnalysis, certainty: Certainty, *, assume_noalias: bool
    ) -> None:
        self._call_graph, self._points_to, self._assume_noalias = call_graph, points_to, assume_noalias
        self._has_hazards = certainty is Certainty.POSSIBLE
        self._users: dict[AliasClass, set[int]] = {}
        self._entry_contexts: dict[int, AliasContext] = {}
        self._base_classes: dict[MemoryObject, frozenset[AliasClass]] = {}

    def get_base_classes(self, memory_object: MemoryObject) -> frozenset[AliasClass]:
        """Return the classes that `memory_object` has in every context."""
        if memory_object not in self._base_classes:
            self._base_classes[memory_object] = frozenset(self._compute_base_classes(memory_object))
        return self._base_classes[memory_object]

    def compute_classes(self, body: int, context: AliasContext) -> dict[MemoryObject, set[AliasClass]]:
        """Return the classes of each object of `body`."""
        points_to, inherited = self._points_to, defaultdict[int | None, set[AliasClass]](set)
        for parameter, alias_class in context:
            inherited[parameter].add(alias_class)
        classes: dict[MemoryObject, set[AliasClass]] = {}
        for memory_object in points_to.objects[body].values():
            classes[memory_object] = {LocalClass(memory_object), *self.get_base_classes(memory_object)}
            if memory_object.kind == "argument":
                classes[memory_object] |= inherited[memory_object.index]
        for result in classes.keys() & points_to.result_sites.keys():
            for source in find_reachable([result], points_to.returned_arguments.__getitem__):
                classes[result] |= classes[source]
        return classes

    def bind_context(self, site: CallSite, classes: Mapping[MemoryObject, set[AliasClass]]) -> AliasContext:
        """Return the context of the callee of `site`, given the `classes` of the caller's objects."""
        parameters_by_class = defaultdict(set)
        for parameter in range(len(site.arguments or ())):
            for memory_object in self._points_to.list_passed_objects(site, parameter):
                for alias_class in classes[memory_object]:
                    parameters_by_class[alias_class].add(parameter)
        context: set[tuple[int, AliasClass]] = set()
        for alias_class, parameters in parameters_by_class.items():
            # Renaming the classes that the callee never uses lets call sites share a summary.
            if not isinstance(alias_class, Hazard) and not self.is_used(alias_class, site.callees[0]):
                if len(parameters) == 1:
                    continue
                alias_class = LocalClass(frozenset(parameters))
            context.update((parameter, alias_class) for parameter in parameters)
        return frozenset(context)

    def get_entry_context(self, body: int) -> AliasContext:
        """Return the union of the contexts of all invocations of `body`."""
        if body not in self._entry_contexts:
            self._compute_entry_contexts(body)
        return self._entry_contexts[body]

    def is_used(self, alias_class: AliasClass, body: int) -> bool:
        """Return whether `body` or its callees access memory that matches `alias_class`, other than as an argument."""
        return not isinstance(alias_class, LocalClass) and body in self.find_users(alias_class)

    def find_users(self, alias_class: AliasClass) -> set[int]:
        """Return the bodies for which `is_used` holds."""
        if alias_class not in self._users:
            direct = [user for other in get_matching_classes(alias_class) for user in self._direct_users.get(other, ())]
            self._users[alias_class] = set(find_reachable(direct, self._list_callers))
        return self._users[alias_class]

    def _compute_entry_contexts(self, body: int) -> None:
        contexts, graph = self._entry_contexts, self._call_graph

        def list_pending_callers(callee: int) -> list[int]:
            has_arguments = any(item.kind == "argument" for item in self._points_to.objects[callee].values())
            return [caller for caller in self._list_callers(callee) if caller not in contexts] if has_arguments else []

        pending = find_reachable([body], list_pending_callers)
        callers = {caller for callee in pending for caller in self._list_callers(callee)}
        contexts |= {callee: self._create_external_context(callee) for callee in pending}
        targets, worklist = set(pending), [caller for caller in callers if caller in contexts]
        while worklist:
            caller = worklist.pop()
            classes = self.compute_classes(caller, contexts[caller])
            for site in graph.sites[caller].values():
                if site.arguments is None or (callee := site.callees[0]) not in targets:
                    continue
                if not (context := self.bind_context(site, classes)) <= contexts[callee]:
                    contexts[callee] |= context
                    worklist.append(callee)

    def _create_external_context(self, body: int) -> AliasContext:
        arguments = [item for item in self._points_to.objects[body].values() if item.index is not None]
        return frozenset(
            (argument.index or 0, alias_class)
            for argument in filter(self._points_to.is_external_argument, arguments)
            for alias_class in self._classify_locations([argument])
        )

    def _compute_base_classes(self, memory_object: MemoryObject) -> Iterable[AliasClass]:
        points_to = self._points_to
        if memory_object.kind == "argument" and memory_object.index is not None:
            return (
                [Hazard.UNKNOWN_ADDRESS] if self._has_hazards and points_to.has_unknown_address(memory_object) else []
            )
        site = points_to.result_sites.get(memory_object)
        locations = (points_to.returned_locations if site else points_to.locations)[memory_object]
        if self._is_oversized(locations):
            return [Hazard.UNKNOWN_ADDRESS] if self._has_hazards else []
        # Each call site gets its own instance of an allocation that the callee returns.
        clones = [LocalClass((site, location)) for location in locations] if site else []
        return [*self._classify_locations(locations), *clones]

    def _classify_locations(self, locations: Iterable[Location]) -> set[AliasClass]:
        classes: set[AliasClass] = set()
        for location in locations:
            if location is not UNKNOWN_LOCATION and self._is_shared(location):
                classes.add(location)
            if self._has_hazards:
                classes.update(self._list_hazards(location))
        return classes

    def _list_hazards(self, location: Location) -> Iterable[Hazard]:
        if location is UNKNOWN_LOCATION:
            yield Hazard.UNKNOWN_ADDRESS
        elif location in self._points_to.exposed or location in self._untracked_locations:
            yield Hazard.EXPOSED
        if self._points_to.is_public(location):
            yield from (Hazard.GLOBAL, Hazard.PUBLIC_GLOBAL)
        elif isinstance(location, NamedLocation) and isinstance(location.key, int):
            yield Hazard.GLOBAL
        is_argument = isinstance(location, MemoryObject) and location.kind == "argument" and not location.is_noalias
        if is_argument and not self._assume_noalias:
            yield Hazard.EXTERNAL_ARGUMENT

    def _is_shared(self, location: Location) -> bool:
        return not isinstance(location, MemoryObject) or location in self._points_to.shared

    def _is_oversized(self, locations: set[Location]) -> bool:
        return len(locations) > _MAX_LOCATIONS and sum(map(self._is_shared, locations)) > _MAX_LOCATIONS

    def _list_callers(self, body: int) -> Iterable[int]:
        return {site.body for site in self._call_graph.callers[body]}

    @cached_property
    def _untracked_locations(self) -> set[Location]:
        """The locations of the objects that have too many for each to be an alias class."""
        tables = self._points_to.locations.items()
        sets = [locations for item, locations in tables if item.kind != "argument" and self._is_oversized(locations)]
        return set().union(*sets)

    @cached_property
    def _direct_users(self) -> dict[AliasClass, set[int]]:
        users: defaultdict[AliasClass, set[int]] = defaultdict(set)
        for body, objects in self._points_to.objects.items():
            for memory_object in objects.values():
                for alias_class in self.get_base_classes(memory_object):
                    users[alias_class].add(body)
                if memory_object.kind == "state" or memory_object.is_leaked:
                    users[Hazard.UNDESCRIBED_OP].add(body)
        for body, sites in self._call_graph.sites.items():
            if any(site.is_external or site.is_inexact for site in sites.values()):
                users[Hazard.EXTERNAL_CALL].add(body)
        for unit_id, symbol in self._call_graph.symbols.items():
            if not symbol.is_function and NamedLocation(unit_id) in users:
                users[NamedLocation(unit_id)].add(symbol.body)
        return users
