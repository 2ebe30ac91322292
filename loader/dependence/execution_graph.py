"""One control-flow graph for a unit's branches between blocks and its ops with regions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from explorer.core.algorithms import find_reachable, invert_edges, sort_reverse_postorder
from explorer.loader.dependence.model import Access, AccessMode, Concurrency, MemoryModel, RegionKind, RegionModel
from explorer.loader.dependence.unit_index import UnitIndex

_DEFAULT_REGIONS = RegionModel(RegionKind.SEQUENCE)
_LATE_MODES = (AccessMode.WRITE, AccessMode.ALLOCATE, AccessMode.FREE)


class Effect(NamedTuple):
    op: int
    access: Access


@dataclass(slots=True)
class BasicBlock:
    """A straight-line sequence of effects. An op's reads precede its writes. It `is_exit` if the unit ends after it."""

    allows_overwrites: bool
    is_concurrent: bool
    effects: list[Effect] = field(default_factory=list)
    successors: list[int] = field(default_factory=list)
    follows_barrier: bool = False
    is_exit: bool = False


class ExecutionGraph:
    """Block 0 is the entry. It has no predecessor, and every block is reachable from it."""

    def __init__(self, index: UnitIndex, model: MemoryModel) -> None:
        self._index, self._model = index, model
        self._allows_overwrites, self._is_concurrent = True, False
        self.blocks: list[BasicBlock] = []
        current = self._add_block()
        for root in index.roots:
            current = self._add_op(root, current)
        self.blocks[current].is_exit = True
        # Dead code is analyzed as if the entry branched to it.
        reachable = set(find_reachable([0], self._list_successors))
        for block in range(len(self.blocks)):
            if block not in reachable:
                self.blocks[0].successors.append(block)
                reachable.update(find_reachable([block], lambda node: set(self._list_successors(node)) - reachable))
        successors = [block.successors for block in self.blocks]
        self.predecessors = invert_edges(successors)
        self.order = sort_reverse_postorder(0, successors)

    @cached_property
    def components(self) -> list[list[int]]:
        """The strongly connected components, in topological order."""
        components, assigned = [], set[int]()
        for block in self.order:
            if block not in assigned:
                members = find_reachable(
                    [block], lambda node: (p for p in self.predecessors[node] if p not in assigned)
                )
                assigned.update(members)
                components.append(members)
        return components

    @cached_property
    def cyclic_blocks(self) -> set[int]:
        return {
            block
            for members in self.components
            for block in members
            if len(members) > 1 or block in self.blocks[block].successors
        }

    def list_race_intervals(self) -> list[list[int]]:
        """Return the groups of blocks that no barrier separates and that several threads may execute at once."""
        boundaries = {number for number, block in enumerate(self.blocks) if block.follows_barrier}
        for interval in self._split_blocks(boundaries):
            # Threads that take different branches meet at different barriers, and then see each other's writes.
            ends = {other for block in interval for other in self.blocks[block].successors if other in boundaries}
            if len(ends := {end for end in ends if self.blocks[end].is_concurrent}) > 1:
                boundaries = boundaries - ends
        return self._split_blocks(boundaries)

    def _split_blocks(self, boundaries: set[int]) -> list[list[int]]:
        def list_neighbors(block: int) -> list[int]:
            successors = [other for other in self.blocks[block].successors if other not in boundaries]
            return successors if block in boundaries else successors + self.predecessors[block]

        intervals, assigned = [], set[int]()
        for number, block in enumerate(self.blocks):
            if block.is_concurrent and number not in assigned:
                intervals.append(find_reachable([number], list_neighbors))
                assigned.update(intervals[-1])
        return intervals

    def _list_successors(self, block: int) -> list[int]:
        return self.blocks[block].successors

    def _add_block(self, *predecessors: int, follows_barrier: bool = False) -> int:
        self.blocks.append(BasicBlock(self._allows_overwrites, self._is_concurrent, follows_barrier=follows_barrier))
        for predecessor in predecessors:
            self.blocks[predecessor].successors.append(len(self.blocks) - 1)
        return len(self.blocks) - 1

    def _add_op(self, op: int, current: int) -> int:
        """Append `op` to the block `current`, and return the block in which execution continues."""
        index, accesses = self._index, self._model.accesses.get(op, ())
        regions, region_model, header = list[list[int]](), _DEFAULT_REGIONS, current
        if op in index.children:
            regions, region_model = index.list_regions(op), self._model.regions.get(op, _DEFAULT_REGIONS)
            if region_model.kind is RegionKind.WHILE:
                header = current = self._add_block(current)
            for expression in index.list_children(op, "Op"):
                current = self._add_op(expression, current)
        late_effects: list[Effect] = []
        for access in accesses:
            is_late = access.mode in _LATE_MODES or access.is_after_regions
            (late_effects if is_late else self.blocks[current].effects).append(Effect(op, access))
        if regions:
            current = self._add_regions(regions, region_model, header, current)
        self.blocks[current].effects += late_effects
        if op in self._model.barriers:
            current = self._add_block(current, follows_barrier=True)
        if index.templates[op].properties.get("role") == "return":
            self.blocks[current].is_exit = True
        return current

    def _add_regions(self, regions: Sequence[list[int]], model: RegionModel, header: int, current: int) -> int:
        outer_state = self._allows_overwrites, self._is_concurrent
        is_concurrent = model.concurrency is not Concurrency.NONE
        self._allows_overwrites &= model.allows_overwrites and not is_concurrent
        self._is_concurrent |= is_concurrent
        entry = self._add_block(current, follows_barrier=is_concurrent and not outer_state[1])
        if model.kind is RegionKind.WHILE:
            # With one region, the condition is an expression of the op, which `header` evaluates.
            condition = self._add_region(regions[0], entry) if len(regions) > 1 else entry
            end = self._chain_regions(regions[1:] or regions, condition, may_skip=False)
            self.blocks[end].successors.append(header)
            exits = [condition]
        elif model.kind is RegionKind.SEQUENCE:
            exits = [self._chain_regions(regions, entry, may_skip=model.may_skip)]
        elif model.kind is RegionKind.LOOP:
            end = self._chain_regions(regions, entry, may_skip=False)
            self.blocks[end].successors.append(entry)
            exits = [entry if model.may_skip else end]
        else:
            exits = [self._add_region(blocks, entry) for blocks in regions]
            if model.kind is RegionKind.ANY:
                for end in exits:
                    self.blocks[end].successors.append(entry)
                exits = [entry]
            elif model.may_skip:
                exits.append(entry)
        self._allows_overwrites, self._is_concurrent = outer_state
        return self._add_block(*exits, follows_barrier=model.concurrency is Concurrency.PARALLEL and not outer_state[1])

    def _lacks_terminator(self, block: int) -> bool:
        """Return whether `block` ends in a memory access, as in a fragment of IR. It then falls through."""
        last_ops = self._index.list_children(block, "Op")[-1:]
        return any("write" in (self._index.get_property(op, "effects") or ()) for op in last_ops)

    def _chain_regions(self, regions: Sequence[list[int]], current: int, *, may_skip: bool) -> int:
        for blocks in regions:
            end = self._add_region(blocks, current)
            current = self._add_block(current, end) if may_skip else end
        return current

    def _add_region(self, blocks: Sequence[int], predecessor: int) -> int:
        """Add a region that is entered from `predecessor`, and return the block that joins its exits."""
        starts = {block: self._add_block() for block in blocks}
        self.blocks[predecessor].successors.append(starts[blocks[0]])
        exits = []
        for block, current in starts.items():
            for op in self._index.list_children(block, "Op"):
                current = self._add_op(op, current)
            successors = [starts[other] for other in self._index.list_targets(block, "BRANCHES_TO") if other in starts]
            if not successors and block != blocks[-1] and self._lacks_terminator(block):
                successors = [starts[blocks[blocks.index(block) + 1]]]
            self.blocks[current].successors += successors
            # A function's returns are not joined, which would only add merge nodes.
            if not successors and not (self.blocks[current].is_exit and self._index.parents[block] == 0):
                exits.append(current)
        return exits[0] if len(exits) == 1 and len(blocks) == 1 else self._add_block(*exits)
