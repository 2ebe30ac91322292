"""Inclusion-based points-to analysis of one unit, with constant byte offsets and escape."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import count

# A pointer with more targets points to an unknown object instead, and its targets leak. This keeps the cost linear.
_MAX_TARGETS = 8


class ObjectKind(StrEnum):
    """The stored `kind` of a `MemoryObject`."""

    ALLOCATION = "allocation"
    GLOBAL = "global"
    ARGUMENT = "argument"  # What a parameter, or a binding of a kernel, points to.
    RESULT = "result"  # What a call's result points to.
    POINTEE = "pointee"  # What the pointers that other code stored in `base` point to, at any depth.
    STATE = "state"  # The hidden state of an undescribed dialect.
    CALLEES = "callees"  # Whatever the unit's calls can reach.
    UNKNOWN = "unknown"


@dataclass(eq=False, slots=True)
class MemoryObject:
    """An abstract object. `origin` is the node that yields its address, and `index` that of a parameter or result.

    It `escapes` if code outside the unit can reach it, is `captured` if that holds even apart from being returned, and
    is `leaked` if unknown code has its address. It `is_merged` if its address is forwarded or stored, so that a use
    may refer to an earlier execution of the allocation.
    """

    kind: ObjectKind
    origin: int | None
    name: str
    index: int | None = None
    size: int | None = None
    is_noalias: bool = False
    base: "MemoryObject | None" = None
    escapes: bool = False
    is_captured: bool = False
    is_leaked: bool = False
    is_merged: bool = False
    has_address_space: bool = False
    contents: dict["MemoryObject", None] = field(default_factory=dict)
    _pointee: "MemoryObject | None" = None
    _loads: dict[int, None] = field(default_factory=dict)


Targets = Mapping[MemoryObject, int | None]  # The byte offset into each object, or None if it is not constant.


class PointsToSolver:
    """Collects constraints between values, and propagates them when `solve_constraints` is called.

    A value is a node, or a negative number from `create_temporary`.
    """

    def __init__(self) -> None:
        self.objects: list[MemoryObject] = []
        self._targets: defaultdict[int, dict[MemoryObject, int | None]] = defaultdict(dict)
        self._copies: defaultdict[int, list[tuple[int, int | None, bool]]] = defaultdict(list)
        self._loads: defaultdict[int, list[int]] = defaultdict(list)  # By pointer.
        self._stores_by_pointer: defaultdict[int, list[int]] = defaultdict(list)
        self._stores_by_value: defaultdict[int, list[int]] = defaultdict(list)
        self._escaping: dict[int, bool] = {}  # Whether the value is captured, and not only returned.
        self._leaking: set[int] = set()
        self._collapsed: set[int] = set()
        self._worklist: list[tuple[int, MemoryObject]] = []
        self._named_objects: dict[tuple[ObjectKind, str], MemoryObject] = {}
        self._temporaries = count(-2, -1)

    def create_temporary(self) -> int:
        return next(self._temporaries)

    def add_object(self, value: int, memory_object: MemoryObject, offset: int | None = 0) -> MemoryObject:
        """Let `value` point to a new object."""
        self._register_object(memory_object)
        self._add_target(value, memory_object, offset)
        return memory_object

    def add_named_object(self, value: int, kind: ObjectKind, name: str, offset: int | None = 0) -> MemoryObject:
        """Let `value` point to the one object of this kind and name."""
        if (memory_object := self._named_objects.get((kind, name))) is None:
            memory_object = self._named_objects[kind, name] = MemoryObject(kind, value if value >= 0 else None, name)
            self._register_object(memory_object)
        self._add_target(value, memory_object, offset)
        return memory_object

    def add_copy(self, target: int, source: int, offset: int | None = None, *, is_merge: bool = False) -> None:
        """Let `target` be `source` plus `offset` bytes. A merge forwards a value along a control-flow edge."""
        self._copies[source].append((target, offset, is_merge))

    def add_load(self, target: int, pointer: int) -> None:
        self._loads[pointer].append(target)

    def add_store(self, pointer: int, value: int) -> None:
        self._stores_by_pointer[pointer].append(value)
        self._stores_by_value[value].append(pointer)

    def add_escape(self, value: int, *, is_captured: bool) -> None:
        self._escaping[value] = is_captured or self._escaping.get(value, False)

    def add_leak(self, value: int) -> None:
        self._leaking.add(value)

    def get_targets(self, value: int) -> Targets:
        return self._targets.get(value) or {}

    def list_copies(self) -> Iterator[tuple[int, int, bool]]:
        """Yield the source and the target of each copy, and whether it is a merge that an op only may perform."""
        for source, copies in self._copies.items():
            yield from ((source, target, is_merge and offset is None) for target, offset, is_merge in copies)

    def solve_constraints(self) -> None:
        """Propagate to a fixed point. It may be called again after objects are added."""
        while self._worklist:
            batch, self._worklist = self._worklist, []
            for value, memory_object in batch:
                self._propagate_target(value, memory_object)

    def _register_object(self, memory_object: MemoryObject) -> None:
        self.objects.append(memory_object)
        if memory_object.kind is not ObjectKind.ALLOCATION:
            memory_object.escapes = memory_object.is_captured = True

    def _add_target(self, value: int, memory_object: MemoryObject, offset: int | None) -> None:
        targets = self._targets[value]
        if memory_object in targets:
            if targets[memory_object] in (None, offset):
                return
            offset = None
        elif value in self._collapsed:
            self._leak_objects([memory_object])
            return
        elif len(targets) >= _MAX_TARGETS:
            self._leak_objects([memory_object])
            self._collapsed.add(value)
            memory_object, offset = self._get_overflow_object(), None
        targets[memory_object] = offset
        self._worklist.append((value, memory_object))

    def _get_overflow_object(self) -> MemoryObject:
        name = f"one of more than {_MAX_TARGETS} buffers"
        return self.add_named_object(self.create_temporary(), ObjectKind.UNKNOWN, name)

    def _propagate_target(self, value: int, memory_object: MemoryObject) -> None:
        offset = self._targets[value][memory_object]
        for target, delta, is_merge in self._copies.get(value, ()):
            memory_object.is_merged |= is_merge
            self._add_target(target, memory_object, None if offset is None or delta is None else offset + delta)
        for target in self._loads.get(value, ()):
            memory_object._loads[target] = None
            self._add_foreign_contents(memory_object)
            for content in list(memory_object.contents):
                self._add_target(target, content, None)
        for stored_value in self._stores_by_pointer.get(value, ()):
            for content in list(self.get_targets(stored_value)):
                self._add_content(memory_object, content)
        for pointer in self._stores_by_value.get(value, ()):
            for container in list(self.get_targets(pointer)):
                self._add_content(container, memory_object)
        if value in self._leaking:
            self._leak_objects([memory_object])
        elif value in self._escaping:
            self._escape_objects([memory_object], is_captured=self._escaping[value])

    def _add_content(self, container: MemoryObject, content: MemoryObject) -> None:
        content.is_merged = True
        if content not in container.contents and len(container.contents) >= _MAX_TARGETS:
            self._leak_objects([content])
            content = self._get_overflow_object()
        if content in container.contents:
            return
        container.contents[content] = None
        if container.escapes:
            self._escape_objects([content], is_captured=True)
        for target in container._loads:
            self._add_target(target, content, None)

    def _add_foreign_contents(self, container: MemoryObject) -> None:
        """Account for the pointers that other code may have stored in an escaped object, once it is loaded from."""
        if container.is_captured and container._loads and container._pointee is None:
            if container.kind in (ObjectKind.POINTEE, ObjectKind.UNKNOWN):
                container._pointee = container
            else:
                name = f"memory that {container.name} points to"
                container._pointee = MemoryObject(ObjectKind.POINTEE, container.origin, name, base=container)
                self._register_object(container._pointee)
            container.contents[container._pointee] = None
            for target in container._loads:
                self._add_target(target, container._pointee, None)

    def _leak_objects(self, objects: Iterable[MemoryObject]) -> None:
        for memory_object in objects:
            memory_object.is_leaked = True
            self._escape_objects([memory_object], is_captured=True)

    def _escape_objects(self, objects: list[MemoryObject], *, is_captured: bool) -> None:
        worklist = [(memory_object, is_captured) for memory_object in objects]
        while worklist:
            memory_object, is_captured = worklist.pop()
            if not memory_object.escapes or is_captured > memory_object.is_captured:
                memory_object.escapes, memory_object.is_captured = True, is_captured
                self._add_foreign_contents(memory_object)
                worklist += [(content, True) for content in memory_object.contents]
