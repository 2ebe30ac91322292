"""Memory SSA: which definitions of an object may reach which of its uses.

Each object is split into segments at the bounds of its constant accesses, and each segment is one SSA variable.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from explorer.core.algorithms import compute_dominance_frontiers, compute_dominators, find_reachable
from explorer.loader.dependence.execution_graph import Effect, ExecutionGraph
from explorer.loader.dependence.model import UNBOUNDED, AccessMode, ByteRange
from explorer.loader.dependence.points_to import MemoryObject, ObjectKind, PointsToSolver

# An object is one segment if splitting it would multiply the number of its accesses by more than this.
_MAX_SEGMENTS_PER_ACCESS = 12
_SINGLE_INSTANCE_KINDS = (ObjectKind.GLOBAL, ObjectKind.ARGUMENT)


class StateKind(StrEnum):
    """The stored `kind` of a `MemoryState`."""

    ENTRY = "entry"
    EXIT = "exit"
    CALL = "call"
    MERGE = "merge"


class State:
    """The contents of an object at some point. `op` is the call of a CALL state."""

    __slots__ = ("kind", "memory_object", "op")

    def __init__(self, kind: StateKind, memory_object: MemoryObject, op: int | None = None) -> None:
        self.kind, self.memory_object, self.op = kind, memory_object, op


Vertex = int | State  # A node of the subgraph, or a state that has no node yet.


class MemoryEdge(NamedTuple):
    source: Vertex
    target: Vertex
    memory_object: MemoryObject
    is_possible: bool


class _Site(NamedTuple):
    """An effect on one object. `variables` are the segments that it touches."""

    effect: Effect
    memory_object: MemoryObject
    variables: Sequence[int]
    is_strong: bool


class _LastStore(NamedTuple):
    """The latest write to an object in a block, and the versions that preceded it."""

    address: Hashable
    op: int
    previous_versions: dict[int, Vertex | None]


class MemorySSA:
    """Builds the def-use edges of one unit. `states` has the entry, exit and call states, which are never removed."""

    def __init__(self, graph: ExecutionGraph, points_to: PointsToSolver, atomic_ops: Collection[int]) -> None:
        self._graph, self._points_to, self._atomic_ops = graph, points_to, atomic_ops
        self.states: dict[tuple[StateKind, MemoryObject, int | None], State] = {}
        self._objects: list[MemoryObject] = []  # By variable.
        self._sites: defaultdict[int, list[_Site]] = defaultdict(list)  # By block.
        # Whether each edge is only possible, by target and then by source.
        self._sources: defaultdict[Vertex, dict[tuple[Vertex, MemoryObject], bool]] = defaultdict(dict)

    def build_edges(self) -> list[MemoryEdge]:
        self._partition_objects()
        self._rename_variables()
        for interval in self._graph.list_race_intervals():
            private_objects = self._find_private_objects(interval)
            sites = [site for block in interval for site in self._sites.get(block, ())]
            self._add_races([site for site in sites if site.memory_object not in private_objects])
        if self._atomic_ops:
            self._add_races(
                [site for sites in self._sites.values() for site in sites if site.effect.op in self._atomic_ops]
            )
        self._eliminate_merges()
        return [
            MemoryEdge(source, target, memory_object, is_possible)
            for target, sources in self._sources.items()
            for (source, memory_object), is_possible in sources.items()
        ]

    def _partition_objects(self) -> None:
        """Create the variables, and the sites of each block."""
        graph, repeated = self._graph, set[MemoryObject]()
        uses: list[tuple[int, Effect, MemoryObject, list[ByteRange] | None, bool]] = []
        bounds: defaultdict[MemoryObject, set[int]] = defaultdict(set)
        for number, block in enumerate(graph.blocks):
            for effect in block.effects:
                access = effect.access
                if access.mode in (AccessMode.CALL, AccessMode.FREE):
                    continue
                targets = self._points_to.get_targets(access.pointer)
                for memory_object, offset in targets.items():
                    ranges = None
                    if access.mode is AccessMode.ALLOCATE and number in graph.cyclic_blocks:
                        repeated.add(memory_object)
                    if offset is not None and access.ranges is not None:
                        ranges = [(offset + start, offset + end) for start, end in access.ranges]
                        bounds[memory_object].update(bound for byte_range in ranges for bound in byte_range)
                    is_exact = ranges is not None and len(targets) == 1 and block.allows_overwrites
                    uses.append(
                        (
                            number,
                            effect,
                            memory_object,
                            ranges,
                            is_exact and access.overwrites and not access.is_partial,
                        )
                    )
        cuts = {
            memory_object: _compute_cuts(memory_object, bounds[memory_object]) for _, _, memory_object, _, _ in uses
        }
        budgets: defaultdict[MemoryObject, int] = defaultdict(int)
        for _, _, memory_object, ranges, _ in uses:
            budgets[memory_object] += _MAX_SEGMENTS_PER_ACCESS - len(_find_segments(cuts[memory_object], ranges))
        first_variables = {}
        for memory_object, object_cuts in cuts.items():
            if budgets[memory_object] < 0:
                del object_cuts[1:-1]
            first_variables[memory_object] = len(self._objects)
            self._objects += [memory_object] * (len(object_cuts) - 1)
        for number, effect, memory_object, ranges, is_strong in uses:
            object_cuts, first = cuts[memory_object], first_variables[memory_object]
            if effect.access.mode is AccessMode.ALLOCATE:
                is_strong = True
            elif is_strong and budgets[memory_object] < 0:
                is_strong = any(start <= object_cuts[0] and object_cuts[-1] <= end for start, end in ranges or ())
            is_single = memory_object.kind in _SINGLE_INSTANCE_KINDS or (
                memory_object.kind is ObjectKind.ALLOCATION
                and not (memory_object in repeated and (memory_object.is_merged or memory_object.is_captured))
            )
            variables = [first + segment for segment in _find_segments(object_cuts, ranges)]
            self._sites[number].append(_Site(effect, memory_object, variables, is_strong and is_single))

    def _rename_variables(self) -> None:
        """Place merges at iterated dominance frontiers, and link each use to its reaching version."""
        graph = self._graph
        dominators = compute_dominators(graph.order, graph.predecessors)
        frontiers = compute_dominance_frontiers(dominators, graph.predecessors)
        defining_blocks: defaultdict[int, set[int]] = defaultdict(set)
        for block, sites in self._sites.items():
            for site in sites:
                if site.effect.access.mode not in (AccessMode.READ, AccessMode.RETURN):
                    for variable in site.variables:
                        defining_blocks[variable].add(block)
        merges: defaultdict[int, dict[int, State]] = defaultdict(dict)
        for variable, blocks in defining_blocks.items():
            joins = [join for block in sorted(blocks) for join in frontiers[block]]
            for join in find_reachable(joins, frontiers.__getitem__):
                merges[join][variable] = State(StateKind.MERGE, self._objects[variable])
        exported = [variable for variable in defining_blocks if self._objects[variable].is_captured]
        versions: list[Vertex | None] = [
            None if memory_object.kind is ObjectKind.ALLOCATION else self._get_state(StateKind.ENTRY, memory_object)
            for memory_object in self._objects
        ]
        children = defaultdict(list)
        for block in graph.order[1:]:
            children[dominators[block]].append(block)
        stack: list[int | dict[int, Vertex | None]] = [0]  # A block to visit, or the versions to restore.
        while stack:
            if isinstance(item := stack.pop(), dict):
                for variable, version in item.items():
                    versions[variable] = version
                continue
            saved_versions = {variable: versions[variable] for variable in merges.get(item, ())}
            for variable, merge in merges.get(item, {}).items():
                versions[variable] = merge
            self._visit_block(item, versions, saved_versions)
            for successor in graph.blocks[item].successors:
                for variable, merge in merges.get(successor, {}).items():
                    self._add_edge(versions[variable], merge, merge.memory_object)
            for variable in exported if graph.blocks[item].is_exit else ():
                memory_object = self._objects[variable]
                self._add_edge(versions[variable], self._get_state(StateKind.EXIT, memory_object), memory_object)
            stack += saved_versions, *children[item]

    def _visit_block(self, block: int, versions: list[Vertex | None], saved_versions: dict[int, Vertex | None]) -> None:
        last_stores: dict[MemoryObject, _LastStore] = {}
        for (op, access), memory_object, variables, is_strong in self._sites.get(block, ()):
            last_store = last_stores.get(memory_object)
            if last_store and (access.address is None or access.address != last_store.address):
                last_store = None
            if access.mode in (AccessMode.READ, AccessMode.RETURN, AccessMode.PASS):
                for version in [last_store.op] if last_store else [versions[variable] for variable in variables]:
                    for receiver in access.receivers or (op,):
                        self._add_edge(version, receiver, memory_object, access.is_possible)
                if access.mode is not AccessMode.PASS:
                    continue
            definition: Vertex | None = None if access.mode is AccessMode.ALLOCATE else op
            if access.mode is AccessMode.PASS:
                definition = self._get_state(StateKind.CALL, memory_object, op)
            previous_versions = {variable: versions[variable] for variable in variables}
            if last_store and access.overwrites and self._graph.blocks[block].allows_overwrites:
                previous_versions = last_store.previous_versions
            for variable, previous in previous_versions.items():
                saved_versions.setdefault(variable, versions[variable])
                if is_strong:
                    versions[variable] = definition
                else:
                    versions[variable] = merge = State(StateKind.MERGE, memory_object)
                    self._add_edge(previous, merge, memory_object)
                    self._add_edge(definition, merge, memory_object, access.is_possible)
            if access.overwrites and access.address is not None:
                last_stores[memory_object] = _LastStore(access.address, op, previous_versions)
            else:
                last_stores.pop(memory_object, None)

    def _find_private_objects(self, interval: Sequence[int]) -> set[MemoryObject]:
        """Return the objects that each thread allocates for itself. One in a named address space may be shared."""
        return {
            site.memory_object
            for block in interval
            for site in self._sites.get(block, ())
            if site.effect.access.mode is AccessMode.ALLOCATE
            and self._graph.blocks[block].is_concurrent
            and not site.memory_object.has_address_space
        }

    def _add_races(self, sites: Sequence[_Site]) -> None:
        """Let every write among `sites` possibly reach every read among them."""
        merges: dict[int, State] = {}
        for (op, access), memory_object, variables, _ in sites:
            for variable in variables:
                merge = merges.setdefault(variable, State(StateKind.MERGE, memory_object))
                if access.mode is AccessMode.WRITE:
                    self._add_edge(op, merge, memory_object, is_possible=True)
                elif access.mode is AccessMode.PASS:
                    self._add_edge(self._get_state(StateKind.CALL, memory_object, op), merge, memory_object, True)
                if access.mode in (AccessMode.READ, AccessMode.PASS):
                    for receiver in access.receivers or (op,):
                        self._add_edge(merge, receiver, memory_object)

    def _eliminate_merges(self) -> None:
        """Remove the merges that no use needs, and bypass those for which that adds at most one edge."""
        sources = self._sources

        def list_sources(vertex: Vertex) -> Iterator[Vertex]:
            return (source for source, _ in sources.get(vertex, ()) if _is_merge(source))

        live = find_reachable([vertex for vertex in sources if not _is_merge(vertex)], list_sources)
        self._sources = sources = defaultdict(dict, {vertex: sources[vertex] for vertex in live})
        users: defaultdict[Vertex, dict[Vertex, None]] = defaultdict(dict)
        for target in live:
            for source in list_sources(target):
                users[source][target] = None
        for merge in reversed(live):
            if not (isinstance(merge, State) and merge.kind is StateKind.MERGE):
                continue
            inputs, key = sources[merge], (merge, merge.memory_object)
            inputs.pop(key, None)
            users[merge].pop(merge, None)
            # The bound on `inputs` keeps a long chain of weak updates from being copied at every step.
            if len(inputs) * len(users[merge]) > len(inputs) + len(users[merge]) + 1 or len(inputs) > 4:
                continue
            del sources[merge]
            for target in users.pop(merge):
                is_possible = sources[target].pop(key)
                for (source, memory_object), is_source_possible in inputs.items():
                    self._add_edge(source, target, memory_object, is_possible or is_source_possible)
                    if _is_merge(source):
                        users[source][target] = None
            for source, _ in inputs:
                users[source].pop(merge, None)

    def _get_state(self, kind: StateKind, memory_object: MemoryObject, op: int | None = None) -> State:
        if (state := self.states.get((kind, memory_object, op))) is None:
            state = self.states[kind, memory_object, op] = State(kind, memory_object, op)
        return state

    def _add_edge(
        self, source: Vertex | None, target: Vertex, memory_object: MemoryObject, is_possible: bool = False
    ) -> None:
        if source is not None:
            edges = self._sources[target]
            edges[source, memory_object] = is_possible and edges.get((source, memory_object), True)


def _is_merge(vertex: Vertex) -> bool:
    return isinstance(vertex, State) and vertex.kind is StateKind.MERGE


def _compute_cuts(memory_object: MemoryObject, bounds: set[int]) -> list[int]:
    """Return the sorted bounds of the object's segments. A pointer that the unit did not allocate may be interior."""
    start = 0 if memory_object.size is not None else -UNBOUNDED
    end = memory_object.size or UNBOUNDED
    return [start, *sorted(bound for bound in bounds if start < bound < end), end]


def _find_segments(cuts: Sequence[int], ranges: Sequence[ByteRange] | None) -> Sequence[int]:
    """Return the indices of the segments that overlap `ranges`, or all if they are unknown or out of bounds."""
    segment_count = len(cuts) - 1
    spans = [
        range(max(bisect_left(cuts, start + 1) - 1, 0), min(bisect_left(cuts, end), segment_count))
        for start, end in ranges or ()
    ]
    segments = spans[0] if len(spans) == 1 else sorted({segment for span in spans for segment in span})
    return segments or range(segment_count)
