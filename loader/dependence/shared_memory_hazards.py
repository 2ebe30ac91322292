"""`HAZARD` edges between accesses to shared memory that no wait or no barrier separates.

A pipelined loop rotates through the slots of a buffer, so whether two accesses overlap depends on the iteration. The
unit is therefore executed abstractly, with constant slot indices, until its states repeat or reach a limit.
"""

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

from explorer.core.algorithms import find_reachable
from explorer.loader.dependence.hazard_model import (
    HazardKind,
    HazardModel,
    SharedAccess,
    Synchronization,
    add_hazard_edge,
)
from explorer.loader.dependence.op_graph import Assignment, OpGraph
from explorer.loader.dependence.slot_values import Environment, Overlap, Slot, SlotEvaluator, Symbol, compare_slots
from explorer.loader.dependence.unit_index import UnitIndex

# These keep the cost linear in the size of the unit.
_MAX_ITERATIONS = 12
_MAX_STATES_PER_ITERATION = 8
_MAX_EVENTS = 64


class _Event(NamedTuple):
    """An executed access. `commit_count` is the number of commits since then.

    It `is_speculative` if the path has since taken a branch that may bypass a synchronization. It `has_left_loop` if
    the path has since left a loop, after a number of iterations that the loop's bounds may exclude.
    """

    op: int
    access: SharedAccess
    slot: Slot
    commit_count: int = 0
    is_speculative: bool = False
    has_left_loop: bool = False


@dataclass
class _State:
    """`pending` has the incomplete asynchronous writes, and `unordered` the accesses since the last barrier."""

    environment: Environment = field(default_factory=dict)
    pending: tuple[_Event, ...] = ()
    unordered: tuple[_Event, ...] = ()
    written_bases: frozenset[Symbol] = frozenset()


class SharedMemoryHazardFinder:
    def __init__(
        self, index: UnitIndex, hazard_model: HazardModel, graph: OpGraph, accesses: Mapping[int, list[SharedAccess]]
    ) -> None:
        self._index, self._hazard_model, self._graph, self._accesses = index, hazard_model, graph, accesses
        pointers = [access.pointer for op_accesses in accesses.values() for access in op_accesses]
        self._evaluator = SlotEvaluator(index, hazard_model, graph, pointers)
        self._synchronizations = {
            step: synchronization
            for step in graph.step_blocks
            if (synchronization := hazard_model.get_synchronization(step))
        }
        self._has_commits = any(synchronization.is_commit for synchronization in self._synchronizations.values())
        self._list_steps, self._may_bypass = cache(self._select_steps), cache(self._may_bypass_synchronization)
        self._hazards: dict[tuple[HazardKind, int], tuple[bool, int]] = {}  # Whether it is possible, and the source.

    def add_edges(self) -> None:
        """Add at most one edge of each kind into each op."""
        graph, visited, state_counts = self._graph, set(), Counter[tuple[int, int]]()
        worklist = deque([(0, 0, False, _State())])
        while worklist:
            block, iteration, is_repeated, state = worklist.popleft()
            environment = frozenset(state.environment.items())
            key = block, is_repeated, environment, state.pending, state.unordered, state.written_bases
            if key in visited or state_counts[block, iteration] >= _MAX_STATES_PER_ITERATION:
                continue
            visited.add(key)
            state_counts[block, iteration] += 1
            self._execute_block(block, state)
            for successor, next_state in self._list_next_states(block, state, is_repeated=is_repeated):
                is_back_edge = graph.ranks[successor] <= graph.ranks[block]
                is_same_component = graph.positions[successor] == graph.positions[block]
                if (next_iteration := iteration + is_back_edge if is_same_component else 0) < _MAX_ITERATIONS:
                    worklist.append((successor, next_iteration, is_back_edge, next_state))
        for (kind, target), (is_possible, source) in self._hazards.items():
            add_hazard_edge(self._index.subgraph, source, target, kind, possible=is_possible)

    def _select_steps(self, block: int) -> list[tuple[int, list[Assignment]]]:
        """Return the steps of `block` that affect a state, each with its tracked assignments."""
        tracked, steps = self._evaluator.tracked, []
        for step in self._graph.steps.get(block, ()):
            assignments = [item for item in self._graph.list_assignments(step) if item[0] in tracked]
            is_tracked = not tracked.isdisjoint(self._index.list_results(step))
            if assignments or is_tracked or step in self._accesses or step in self._synchronizations:
                steps.append((step, assignments))
        return steps

    def _list_next_states(self, block: int, state: _State, *, is_repeated: bool) -> Iterator[tuple[int, _State]]:
        graph, evaluator = self._graph, self._evaluator
        edge_assignments = graph.list_edge_assignments(block)
        for successor in graph.successors[block]:
            environment = dict(state.environment)
            if assignments := [item for item in edge_assignments.get(successor, ()) if item[0] in evaluator.tracked]:
                evaluator.assign_values(environment, graph.steps[block][-1], assignments)
            next_state = replace(state, environment=evaluator.remove_dead_values(environment, successor))
            if len(graph.successors[block]) > 1 and (state.pending or state.unordered):
                is_exit = graph.exits_loop(block, successor)
                skips_loop = is_exit and not is_repeated and block in graph.loops.loops_by_header
                is_speculative = (skips_loop or not graph.is_loop_test(block)) and self._may_bypass(block)
                next_state.pending, next_state.unordered = (
                    tuple(
                        event._replace(
                            is_speculative=event.is_speculative or is_speculative,
                            has_left_loop=event.has_left_loop or is_exit,
                        )
                        for event in events
                    )
                    for events in (state.pending, state.unordered)
                )
            yield successor, next_state

    def _may_bypass_synchronization(self, block: int) -> bool:
        """Return whether an op synchronizes between the branch that ends `block` and its post-dominator."""
        graph = self._graph
        join = graph.post_dominators.parents.get(block)
        arms = find_reachable([block], lambda node: (other for other in graph.successors[node] if other != join))
        return any(step in self._synchronizations for arm in arms[1:] for step in graph.steps.get(arm, ()))

    def _execute_block(self, block: int, state: _State) -> None:
        evaluator = self._evaluator
        for step, assignments in self._list_steps(block):
            if assignments:
                evaluator.assign_values(state.environment, step, assignments)
            else:
                evaluator.execute_op(state.environment, step)
            if synchronization := self._synchronizations.get(step):
                self._apply_synchronization(state, synchronization)
            accesses = self._accesses.get(step, ())
            events = [
                _Event(step, access, evaluator.get_slot(state.environment, access.pointer)) for access in accesses
            ]
            for event in events:
                self._check_event(state, event)
            for event in events:
                if event.access.is_asynchronous:
                    state.pending = _append_events(state.pending, [event])
                else:
                    self._complete_events(state, [event])

    def _apply_synchronization(self, state: _State, synchronization: Synchronization) -> None:
        if synchronization.is_commit:
            state.pending = tuple(
                event._replace(commit_count=min(event.commit_count + 1, _MAX_EVENTS)) for event in state.pending
            )
        if (group_count := synchronization.pending_groups) is not None:
            # A target without commit groups, or a wait for none of them, completes the uncommitted writes too.
            threshold = group_count if group_count and self._has_commits else -1
            self._complete_events(state, [event for event in state.pending if event.commit_count > threshold])
            state.pending = tuple(event for event in state.pending if event.commit_count <= threshold)
        if synchronization.is_barrier:
            state.unordered = ()

    def _complete_events(self, state: _State, events: Sequence[_Event]) -> None:
        state.written_bases |= {event.slot.base for event in events if event.access.is_write}
        assigned = [
            event._replace(commit_count=0)
            for event in events
            if event.access.needs_barrier and self._hazard_model.get_address_range(event.slot.base.node)
        ]
        state.unordered = _append_events(state.unordered, assigned)

    def _check_event(self, state: _State, event: _Event) -> None:
        base = event.slot.base
        for write in () if event.access.is_write else state.pending:
            overlap = compare_slots(write.slot, event.slot)
            # Whichever slot is read, it has no valid data if no write to the buffer has completed.
            if overlap is Overlap.POSSIBLE and base not in state.written_bases and self._is_allocation(base.node):
                self._record_hazard(HazardKind.ASYNC, write._replace(has_left_loop=False), event)
            elif overlap is Overlap.CERTAIN:
                is_slot_relevant = write.has_left_loop and base in state.written_bases
                self._record_hazard(HazardKind.ASYNC, write._replace(has_left_loop=is_slot_relevant), event)
        for earlier in state.unordered if event.access.needs_barrier else ():
            if (earlier.access.is_write or event.access.is_write) and self._is_race(earlier, event):
                self._record_hazard(HazardKind.RACE, earlier, event)

    def _is_allocation(self, node: int) -> bool:
        return "allocate" in (self._index.get_property(node, "effects") or ())

    def _is_race(self, first: _Event, second: _Event) -> bool:
        """Return whether different threads may access the same bytes. Allocations may be assigned the same bytes."""
        ranges = [self._hazard_model.get_address_range(event.slot.base.node) for event in (first, second)]
        if not (ranges[0] and ranges[1]):
            return False
        is_same_layout = first.access.layout is not None and first.access.layout == second.access.layout
        if first.slot.base == second.slot.base:
            is_same_thread = is_same_layout and first.slot == second.slot
            return not is_same_thread and compare_slots(first.slot, second.slot) is Overlap.CERTAIN
        for event, inner, outer in ((first, ranges[1], ranges[0]), (second, ranges[0], ranges[1])):
            if not event.slot.views and outer.start <= inner.start and inner.stop <= outer.stop:
                return True
        is_whole = not (first.slot.views or second.slot.views)
        return is_whole and ranges[0].start < ranges[1].stop and ranges[1].start < ranges[0].stop

    def _record_hazard(self, kind: HazardKind, source: _Event, target: _Event) -> None:
        graph = self._graph
        are_guarded = all(graph.step_blocks[event.op] in graph.guarded_blocks for event in (source, target))
        has_indices = all(any(indices for _, indices in event.slot.views) for event in (source, target))
        is_possible = (
            source.is_speculative
            or (source.has_left_loop and has_indices)
            or (are_guarded and not graph.is_dominator(source.op, target.op))
        )
        hazard = is_possible, source.op
        self._hazards[kind, target.op] = min(hazard, self._hazards.get((kind, target.op), hazard))


def _append_events(events: Sequence[_Event], new_events: Sequence[_Event]) -> tuple[_Event, ...]:
    return tuple(dict.fromkeys([*events, *new_events]))[-_MAX_EVENTS:]
