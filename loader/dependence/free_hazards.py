"""`HAZARD` edges from each free, and each call that may free an operand, to the later accesses of that buffer.

A forward dataflow analysis tracks the releases that may and must have affected each root since its definition.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import islice
from typing import NamedTuple

from explorer.loader.dependence.free_ordering import FreeOrdering, Relation
from explorer.loader.dependence.hazard_model import HazardKind, HazardModel, add_hazard_edge
from explorer.loader.dependence.model import Access, AccessMode, MemoryModel
from explorer.loader.dependence.op_graph import Assignment, OpGraph
from explorer.loader.dependence.pointer_roots import PointerRoots
from explorer.loader.dependence.points_to import ObjectKind
from explorer.loader.dependence.unit_index import UnitIndex

# These keep the number of edges, and the work for each access, constant.
_MAX_EDGES_PER_CALL = 4
_MAX_CANDIDATE_FREES = 8
_ANY_FREE = 1  # The bit that every free sets. Release `n` has bit `n + 1`.
# If an op has several accesses to one operand, the first of these describes it.
_USE_MODES = (AccessMode.FREE, AccessMode.PASS, AccessMode.RETURN, AccessMode.WRITE, AccessMode.READ)
_State = dict[int, tuple[int, int]]  # By root, the bit sets of the releases that may and that must have happened.


class _Release(NamedTuple):
    """A free, or an operand of a call."""

    op: int
    access: Access
    root: int


def list_releases(index: UnitIndex, model: MemoryModel, hazard_model: HazardModel) -> list[tuple[int, Access]]:
    """Return the accesses that may free a buffer when their op executes."""
    releases = []
    for op, accesses in model.accesses.items():
        for access in accesses:
            if access.mode is AccessMode.FREE:
                # A result that is not a new buffer is a token, which orders the free instead of its position.
                if any(other.mode is AccessMode.ALLOCATE for other in accesses) or not index.list_results(op):
                    releases.append((op, access))
            elif access.mode is AccessMode.PASS and hazard_model.may_be_freed(access.pointer):
                releases.append((op, access))
    return releases


class FreeHazardFinder:
    def __init__(self, index: UnitIndex, model: MemoryModel, hazard_model: HazardModel, graph: OpGraph) -> None:
        self._index, self._model, self._hazard_model, self._graph = index, model, hazard_model, graph
        self._roots = PointerRoots(model.points_to, hazard_model)
        self._ordering = FreeOrdering(index, model, hazard_model, graph)
        self._releases: list[_Release] = []
        self._release_numbers: defaultdict[int, list[int]] = defaultdict(list)  # By op.
        self._uses: defaultdict[int, dict[int, Access]] = defaultdict(dict)  # By op, and then by operand.
        self._last_uses: dict[int, tuple[int, int]] = {}  # By root: a position and an op.
        self._edge_counts: defaultdict[int, int] = defaultdict(int)
        self._free_bits = self._call_bits = self._dead_bits = 0

    def add_edges(self, releases: Sequence[tuple[int, Access]]) -> None:
        for number, (op, access) in enumerate(releases):
            self._releases.append(_Release(op, access, self._roots.find_root(access.pointer)))
            self._release_numbers[op].append(number)
            if access.mode is AccessMode.FREE:
                self._free_bits |= 2 << number
                self._dead_bits |= (2 << number) * self._may_be_dead(self._releases[-1])
            else:
                self._call_bits |= 2 << number
        self._mark_definite_releases()
        self._collect_uses()
        expired = defaultdict(list)
        for root, (position, _) in self._last_uses.items():
            expired[position].append(root)
        states: dict[int, _State] = {0: {}}
        # Solving one component at a time keeps only the states of the frontier in memory.
        for position, members in enumerate(self._graph.components):
            self._solve_component(members, states, expired[position])
            for block in sorted(members, key=self._graph.ranks.__getitem__):
                self._transfer_block(block, states.pop(block), adds_edges=True)

    def _may_be_dead(self, release: _Release) -> bool:
        return self._ordering.may_be_dead(release.op, is_address_taken=release.root in self._roots.address_taken)

    def _mark_definite_releases(self) -> None:
        """Set `definite` on the `ACCESSES` edges of the releases that every invocation applies to a parameter."""
        graph, objects = self._graph, self._model.points_to.objects
        parameters = {memory_object.origin for memory_object in objects if memory_object.kind is ObjectKind.ARGUMENT}
        definite = {
            (op, access.mode.value, access.operand)
            for op, access, root in self._releases
            if root in parameters and graph.post_dominators.is_dominator(graph.step_blocks[op], 0)
        }
        for edge in self._index.subgraph.edges if definite else ():
            if len(edge) == 4 and (edge[1], edge[3].get("mode"), edge[3].get("operand")) in definite:
                edge[3]["definite"] = True

    def _collect_uses(self) -> None:
        graph = self._graph
        for op, accesses in self._model.accesses.items():
            for access in (access for mode in _USE_MODES for access in accesses if access.mode is mode):
                if access.operand is not None and self._hazard_model.is_pointer(access.pointer):
                    self._uses[op].setdefault(access.operand, access)
                    root = self._roots.find_root(access.pointer)
                    for value in (root, *self._list_selected_sources(root)):
                        self._extend_live_range(value, graph.step_blocks[op], op)
        for merge, sources in self._roots.sources.items():
            owner = self._index.parents[merge] if self._index.has_label(merge, "Result") else merge
            # The regions of `owner` precede its results in `order`, and assign them.
            for source in sources:
                self._extend_live_range(source, graph.locate_node(owner)[0], merge)
        for step, block in graph.step_blocks.items() if self._roots.sources else ():
            for operand in self._index.operands.get(step, ()):
                if (root := self._roots.find_root(operand)) in self._roots.merges:
                    self._extend_live_range(root, block, step)

    def _list_selected_sources(self, root: int) -> Sequence[int]:
        """Return the sources of a select. Unlike those of a block argument, none is redefined while it is live."""
        return self._roots.sources.get(root, ()) if self._index.has_label(root, "Op") else ()

    def _extend_live_range(self, root: int, block: int, op: int) -> None:
        end = self._graph.positions[block], len(self._index.templates) if block in self._graph.cyclic_blocks else op
        self._last_uses[root] = max(end, self._last_uses.get(root, end))

    def _solve_component(self, members: Sequence[int], states: dict[int, _State], expired: Sequence[int]) -> None:
        """Update `states`, which are those on entry to each block. `expired` are the roots without a later use."""
        graph = self._graph
        worklist = sorted(graph.ranks[block] for block in members if block in states)
        queued = set(worklist)
        while worklist:
            queued.remove(rank := heappop(worklist))
            block = graph.order[rank]
            state = self._transfer_block(block, states[block], adds_edges=False)
            assignments = graph.list_edge_assignments(block)
            for successor in graph.successors[block]:
                is_member = graph.positions[successor] == graph.positions[block]
                new_state = dict(state)
                self._assign_roots(new_state, assignments.get(successor, ()))
                for root in () if is_member else expired:
                    new_state.pop(root, None)
                if successor in states:
                    new_state = _join_states(states[successor], new_state)
                if is_member and states.get(successor) != new_state and graph.ranks[successor] not in queued:
                    queued.add(graph.ranks[successor])
                    heappush(worklist, graph.ranks[successor])
                states[successor] = new_state

    def _is_live(self, root: int, point: tuple[int, int]) -> bool:
        return self._last_uses.get(root, point) > point

    def _transfer_block(self, block: int, entry_state: _State, *, adds_edges: bool) -> _State:
        state, roots = dict(entry_state), self._roots
        for step in self._graph.steps.get(block, ()):
            for access in self._uses.get(step, {}).values() if adds_edges and state else ():
                if (root := roots.find_root(access.pointer)) in state:
                    self._add_use_edges(step, access, root, state)
            for number in self._release_numbers.get(step, ()):
                self._apply_release(state, number, (self._graph.positions[block], step))
            if state:
                for result in self._index.list_results(step):
                    state.pop(result, None)
                    sources = roots.sources.get(result, ()) if step not in self._model.regions else ()
                    if may := self._combine_may_bits(state, sources):
                        must = may
                        for source in sources:
                            must &= state.get(source, (0, 0))[1]
                        state[result] = may, must
                self._assign_roots(state, self._graph.list_assignments(step))
        return state

    def _combine_may_bits(self, state: _State, sources: Sequence[int]) -> int:
        """The ownership checks of a free that may be dead also cover the buffer's aliases, so it does not propagate."""
        may = 0
        for source in sources:
            source_may, source_must = state.get(source, (0, 0))
            may |= source_may & ~self._dead_bits | source_must
        return may

    def _assign_roots(self, state: _State, assignments: Sequence[Assignment]) -> None:
        updates = []
        for target, source in assignments:
            root = target if source is None else self._roots.find_root(source)
            may = 0 if source is None else self._combine_may_bits(state, [root])
            updates.append((target, may, state[root][1] if may else 0))
        for target, may, must in updates:
            state.pop(target, None)
            if may and self._roots.find_root(target) == target:
                state[target] = may, must

    def _apply_release(self, state: _State, number: int, point: tuple[int, int]) -> None:
        op, access, root = self._releases[number]
        bits = 2 << number | (_ANY_FREE if access.mode is AccessMode.FREE else 0)
        for alias in (root, *self._list_possible_aliases(op, root)):
            if self._is_live(alias, point):
                may, must = state.get(alias, (0, 0))
                state[alias] = may | bits, must | bits if alias == root else must

    def _list_possible_aliases(self, op: int, root: int) -> Iterator[int]:
        """The condition of a guarded release usually tests which buffer a merge selected, so it has no aliases."""
        graph, roots = self._graph, self._roots
        if (root in roots.sources or root in roots.merges) and graph.step_blocks[op] not in graph.guarded_blocks:
            # A source that is defined after its merge reaches it only in a later iteration, as another buffer.
            yield from (source for source in roots.list_sources(root) if graph.is_dominator(source, root))
            yield from (merge for merge in roots.list_merges(root) if graph.is_dominator(root, merge))

    def _add_use_edges(self, op: int, access: Access, root: int, state: _State) -> None:
        may, must = state[root]
        sources = self._list_selected_sources(root)
        if sources and all(state.get(source, (0, 0))[1] & _ANY_FREE for source in sources):
            must |= _ANY_FREE
        frees = list(
            islice(_list_release_numbers(must & self._free_bits or may & self._free_bits), _MAX_CANDIDATE_FREES)
        )
        relations = [
            Relation.DOMINATES if must & _ANY_FREE else self._find_relation(number, op, root) for number in frees
        ]
        for source in sources if not any(relations) else ():
            for number in islice(_list_release_numbers(state.get(source, (0, 0))[1] & self._free_bits), 1):
                if source not in self._roots.address_taken and self._ordering.is_selectable(root, op):
                    frees, relations = [number], [Relation.SELECTED]
        if frees:
            best = next((number for number, relation in enumerate(relations) if relation), 0)
            self._add_edge(frees[best], op, access, root, relations[best])
        for number in _list_release_numbers(may & self._call_bits) if not must & _ANY_FREE else ():
            relation = Relation.DOMINATES if must & 2 << number else self._find_relation(number, op, root)
            self._add_edge(number, op, access, root, relation)
            self._edge_counts[number] += 1
            if self._edge_counts[number] == _MAX_EDGES_PER_CALL:
                self._call_bits ^= 2 << number

    def _find_relation(self, number: int, op: int, root: int) -> Relation | None:
        if (release := self._releases[number]).root != root:
            return None
        return self._ordering.find_relation(release.op, op, root, is_address_taken=root in self._roots.address_taken)

    def _add_edge(self, number: int, op: int, access: Access, root: int, relation: Relation | None) -> None:
        release, graph = self._releases[number], self._graph
        is_alias = release.root != root and relation is None
        if is_alias and access.mode is AccessMode.FREE and graph.step_blocks[op] in graph.guarded_blocks:
            return
        add_hazard_edge(
            self._index.subgraph,
            release.op,
            op,
            HazardKind(release.access.mode.value),
            relation=relation and relation.value,
            operand=release.access.operand,
            target_operand=access.operand,
            mode=access.mode.value,
            possible=access.is_possible or is_alias,
        )


def _list_release_numbers(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        bits ^= lowest
        yield lowest.bit_length() - 2


def _join_states(first: _State, second: _State) -> _State:
    joined = dict(first)
    for root, _ in first.items() ^ second.items():
        (may, must), (other_may, other_must) = first.get(root, (0, 0)), second.get(root, (0, 0))
        joined[root] = may | other_may, must & other_must
    return joined
