"""Whole-program points-to analysis over the memory objects that the loader found in each function.

It is inclusion-based. Its abstract locations are globals, allocations, and the memory that enters from outside.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from explorer.core.algorithms import find_reachable
from explorer.queries.cypher.query import load_query
from explorer.queries.dependence.call_graph import CallGraph, CallSite
from explorer.queries.dependence.options import DependenceOptions
from explorer.queries.ir.profile import get_ir_profile
from explorer.queries.programs.scope import Scope

MEMORY_OBJECTS = load_query(__package__, "memory_objects.cypher")
_Item = TypeVar("_Item")


class MemoryObject(msgspec.Struct, array_like=True, eq=False):
    """A `MemoryObject` node. `passes` are (call, operand) pairs, and `returns` are result numbers."""

    body: int
    order: int
    kind: str
    name: str
    index: int | None
    origin: int | None
    base: int | None
    is_captured: bool
    is_leaked: bool
    is_noalias: bool
    contents: list[int]
    passes: list[tuple[int, int]]
    returns: list[int]


@dataclass(frozen=True, slots=True)
class NamedLocation:
    """A global, by its unit's id or by its name if it is not defined; or a dialect's state."""

    key: int | str


@dataclass(frozen=True, slots=True)
class InitialContents:
    """What the pointers in `container` point to before the program stores any."""

    container: Hashable


class _UnknownLocation:
    """Any location whose address has left the described code."""


UNKNOWN_LOCATION = _UnknownLocation()
Location = MemoryObject | NamedLocation | InitialContents | _UnknownLocation


class PointsToAnalysis:
    """`locations[o]` is what object `o` may be. For a call's result, that is split into two parts.

    `returned_arguments` are the caller's own objects that the callee may return, and `returned_locations` the rest.
    `exposed` locations are known to undescribed or external code. `shared` ones are reached other than as arguments.
    """

    def __init__(self, scope: Scope, call_graph: CallGraph, options: DependenceOptions) -> None:
        self._call_graph, self._assume_noalias = call_graph, options.assume_noalias
        self._alias_ops = get_ir_profile(scope.program.ir).alias_ops
        unit_ids = [
            unit_id for unit_id, symbol in call_graph.symbols.items() if symbol.has_memory and options.reaches_calls
        ]
        rows = MEMORY_OBJECTS.fetch_value(scope.database, list[MemoryObject], units=unit_ids) if unit_ids else []
        self.objects: defaultdict[int, dict[int, MemoryObject]] = defaultdict(dict)
        self.passed: defaultdict[tuple[CallSite, int], list[MemoryObject]] = defaultdict(list)  # By operand.
        self._returned: defaultdict[tuple[int, int], list[MemoryObject]] = defaultdict(list)
        self.locations: defaultdict[MemoryObject, set[Location]] = defaultdict(set)
        self.returned_arguments: defaultdict[MemoryObject, set[MemoryObject]] = defaultdict(set)
        self.returned_locations: defaultdict[MemoryObject, set[Location]] = defaultdict(set)
        self.result_sites: dict[MemoryObject, CallSite] = {}
        self.exposed: set[Location] = {UNKNOWN_LOCATION}
        self._contents: defaultdict[Location, set[Location]] = defaultdict(set)
        self._global_units: dict[int, dict[str, int]] = {}
        self._is_changed = False
        for row in rows:
            self.objects[row.body][row.order] = row
            for call, operand in row.passes:
                if site := call_graph.sites[row.body].get(call):
                    self.passed[site, operand].append(row)
            for number in row.returns:
                self._returned[row.body, number].append(row)
        self._untracked_sites = self._find_untracked_sites()
        self._solve_constraints([row for row in rows if row.kind != "callees"])
        self.shared = {location for row in rows if row.kind == "pointee" for location in self.locations[row]}

    def is_external_argument(self, memory_object: MemoryObject) -> bool:
        """Return whether `memory_object` is an argument that a caller without known operands may provide."""
        callers = self._call_graph.callers[memory_object.body]
        return memory_object.kind == "argument" and (
            memory_object.index is None
            or self._call_graph.is_entry_point(memory_object.body)
            or any(not self.list_passed_objects(site, memory_object.index) for site in callers)
        )

    def has_unknown_address(self, argument: MemoryObject) -> bool:
        """Return whether some call passes an untracked address, such as an integer, for `argument`."""
        sites = (site for site in self._call_graph.callers[argument.body] if site.arguments is not None)
        return not argument.is_noalias and any(
            not self.list_passed_objects(site, argument.index or 0) for site in sites
        )

    def _is_untracked(self, site: CallSite) -> bool:
        return site.is_transparent or site in self._untracked_sites

    def list_passed_objects(self, site: CallSite, parameter: int) -> Sequence[MemoryObject]:
        if site.arguments is None or parameter >= len(site.arguments):
            return ()
        return self.passed.get((site, site.arguments[parameter]), ())

    def is_public(self, location: Location) -> bool:
        """Return whether `location` is a global that other modules can name."""
        if not isinstance(location, NamedLocation):
            return False
        key = location.key
        return key.startswith("@") if isinstance(key, str) else self._call_graph.symbols[key].is_public

    def _find_untracked_sites(self) -> set[CallSite]:
        """Return the calls that pass an address to unknown code, or to a parameter that is not used as a pointer."""
        objects = (item for items in self.objects.values() for item in items.values())
        pointer_parameters = {(item.body, item.index) for item in objects if item.kind == "argument"}
        return {
            site
            for site, operand in self.passed
            if site.is_transparent
            or site.is_deferred
            or site.arguments is None
            or operand not in site.arguments
            or (site.callees[0], site.arguments.index(operand)) not in pointer_parameters
        }

    def _solve_constraints(self, objects: Sequence[MemoryObject]) -> None:
        sites_by_result = {
            (body, result.order): site
            for body in self.objects
            for site in self._call_graph.sites[body].values()
            for result in site.results
        }
        for memory_object in objects:
            if memory_object.kind == "result":
                self.result_sites[memory_object] = sites_by_result[memory_object.body, memory_object.origin or 0]
            self._initialize_locations(memory_object)
        self._is_changed = True
        while self._is_changed:
            self._is_changed = False
            for memory_object in objects:
                self._apply_constraints(memory_object)
            self._add_items(self.exposed, find_reachable(self.exposed, lambda item: self._contents.get(item, ())))
            # Alternating the order propagates along call chains in both directions.
            objects = objects[::-1]

    def _initialize_locations(self, memory_object: MemoryObject) -> None:
        locations, kind = self.locations[memory_object], memory_object.kind
        if kind in ("global", "state"):
            unit_id = self._resolve_global(memory_object)
            if unit_id is None or not self._is_alias(unit_id):
                locations.add(NamedLocation(memory_object.name if unit_id is None else unit_id))
        elif kind == "allocation" or self.is_external_argument(memory_object):
            locations.add(memory_object)
        elif kind == "unknown" or (kind == "result" and self._is_untracked(self.result_sites[memory_object])):
            locations |= {memory_object, UNKNOWN_LOCATION}
            self.returned_locations[memory_object] |= locations

    def _apply_constraints(self, memory_object: MemoryObject) -> None:
        locations, siblings = self.locations[memory_object], self.objects[memory_object.body]
        if memory_object.kind == "argument" and memory_object.index is not None:
            for site in self._call_graph.callers[memory_object.body]:
                self._add_locations(locations, self.list_passed_objects(site, memory_object.index))
        elif memory_object.kind == "result":
            self._apply_result_constraints(memory_object)
        elif memory_object.kind == "global":
            unit_id = self._resolve_global(memory_object)
            if unit_id is not None and self._is_alias(unit_id):
                self._add_locations(locations, self._returned[unit_id, 0])
        elif memory_object.base is not None:
            containers = self.locations[siblings[memory_object.base]]
            contents = [content for container in containers for content in self._list_contents(container)]
            self._add_items(locations, find_reachable(contents, self._list_contents))
        stored = [siblings[order] for order in memory_object.contents if order in siblings]
        stored = [content for content in stored if content.base != memory_object.order and content is not memory_object]
        for container in locations if stored else ():
            self._add_locations(self._contents[container], stored)
            if self._is_external(container):
                self._add_locations(self.exposed, stored)
        symbol, sites = self._call_graph.symbols[memory_object.body], self._call_graph.sites[memory_object.body]
        if memory_object.returns and not symbol.is_function:  # The initial value of a global.
            self._add_items(self._contents[NamedLocation(memory_object.body)], locations)
        if memory_object.is_leaked or any(sites[call] in self._untracked_sites for call, _ in memory_object.passes):
            self._add_items(self.exposed, locations)

    def _apply_result_constraints(self, result: MemoryObject) -> None:
        site = self.result_sites[result]
        for returned in (item for callee in site.callees for item in self._returned[callee, result.index or 0]):
            if site.is_transparent:
                self._add_items(self.exposed, self.locations[returned])
                continue
            for source in (returned, *self.returned_arguments[returned]):
                if source.kind == "argument" and source.index is not None:
                    self._add_items(self.returned_arguments[result], self.list_passed_objects(site, source.index))
                else:
                    table = self.returned_locations if source.kind == "result" else self.locations
                    self._add_items(self.returned_locations[result], table[source])
        self._add_items(self.locations[result], self.returned_locations[result])
        self._add_locations(self.locations[result], self.returned_arguments[result])

    def _list_contents(self, container: Location) -> Iterable[Location]:
        yield from self._contents.get(container, ())
        is_allocation = isinstance(container, MemoryObject) and container.kind == "allocation"
        if not is_allocation and container is not UNKNOWN_LOCATION:
            yield container if isinstance(container, InitialContents) else InitialContents(container)
        if container in self.exposed or self._is_external(container):
            yield UNKNOWN_LOCATION

    def _is_external(self, location: Location) -> bool:
        """Return whether the program's caller can read and write pointers in `location`."""
        if isinstance(location, MemoryObject):
            return location.kind == "argument" and not self._assume_noalias
        return self.is_public(location)

    def _resolve_global(self, memory_object: MemoryObject) -> int | None:
        symbols, body = self._call_graph.symbols, memory_object.body
        if body not in self._global_units:
            self._global_units[body] = {f"@{symbols[target].name}": target for _, target in symbols[body].references}
        return self._global_units[body].get(memory_object.name)

    def _is_alias(self, unit_id: int) -> bool:
        return self._call_graph.symbols[unit_id].op in self._alias_ops

    def _add_locations(self, target: set[Location], objects: Iterable[MemoryObject]) -> None:
        for memory_object in objects:
            self._add_items(target, self.locations[memory_object])

    def _add_items(self, target: set[_Item], items: Iterable[_Item]) -> None:
        size = len(target)
        target.update(items)
        self._is_changed |= len(target) > size
