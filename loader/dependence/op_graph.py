"""An `ExecutionGraph` that also locates every op, and the values that each transfer of control forwards."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from explorer.core.algorithms import DominatorTree, invert_edges, sort_reverse_postorder
from explorer.loader.dependence.execution_graph import ExecutionGraph
from explorer.loader.dependence.hazard_model import HazardModel
from explorer.loader.dependence.model import MemoryModel, RegionKind, RegionModel
from explorer.loader.dependence.natural_loops import LoopForest
from explorer.loader.dependence.unit_index import UnitIndex

Assignment = tuple[int, int | None]  # A block argument or a result, and the value that it receives, if that is known.
_LOOP_KINDS = (RegionKind.LOOP, RegionKind.WHILE)


class OpGraph(ExecutionGraph):
    """`steps` has the ops of each block, in order. A `Block` node stands for its elided terminator.

    Only loops that may repeat form cycles, so that a path around one is evidence of a second iteration.
    """

    def __init__(self, index: UnitIndex, model: MemoryModel, hazard_model: HazardModel) -> None:
        self.steps: defaultdict[int, list[int]] = defaultdict(list)
        self.step_blocks: dict[int, int] = {}
        self._regions = model.regions
        regions = {op: _remove_unproven_cycle(op, region, hazard_model) for op, region in model.regions.items()}
        super().__init__(index, MemoryModel(regions=regions))
        # The entry's other successors are dead code, whose edges would hide dominance.
        del self.blocks[0].successors[1:]
        self.order = sort_reverse_postorder(0, [block.successors for block in self.blocks])
        self.ranks = {block: rank for rank, block in enumerate(self.order)}
        self.successors = [block.successors if n in self.ranks else [] for n, block in enumerate(self.blocks)]
        self.predecessors = invert_edges(self.successors)

    @cached_property
    def positions(self) -> dict[int, int]:
        """The topological index of each block's strongly connected component, or -1 for dead code."""
        positions = {block: position for position, members in enumerate(self.components) for block in members}
        return dict.fromkeys(range(len(self.blocks)), -1) | positions

    @cached_property
    def dominators(self) -> DominatorTree:
        return DominatorTree(0, self.successors)

    @cached_property
    def post_dominators(self) -> DominatorTree:
        exits = [number for number, block in enumerate(self.blocks) if block.is_exit or not block.successors]
        return DominatorTree(len(self.blocks), [*self.predecessors, exits])

    @cached_property
    def loops(self) -> LoopForest:
        return LoopForest(self.successors, self.predecessors)

    @cached_property
    def guarded_blocks(self) -> set[int]:
        """The blocks in an arm of a branch that is not the exit test of a loop."""
        guarded = set()
        for block in self.order[1:]:
            parent = self.dominators.parents[block]
            is_arm = len(self.successors[parent]) > 1 and not self.post_dominators.is_dominator(block, parent)
            if parent in guarded or (is_arm and not self.is_loop_test(parent)):
                guarded.add(block)
        return guarded

    def is_loop_test(self, block: int) -> bool:
        return any(self.exits_loop(block, successor) for successor in self.successors[block])

    def exits_loop(self, block: int, successor: int) -> bool:
        return any(self.loops.list_exited_loops(block, successor))

    def locate_node(self, node: int) -> tuple[int, int]:
        """Return the block in which an op executes or a value is defined, and a number that orders it there."""
        index, step = self._index, node
        if index.has_label(node, "Argument"):
            step = next(iter(index.list_children(index.parents[node], "Op")), node)
        while step not in self.step_blocks:
            step = index.parents[step]
        return self.step_blocks[step], min(step, node)

    def is_dominator(self, dominator: int, node: int) -> bool:
        first, second = self.locate_node(dominator), self.locate_node(node)
        return first < second if first[0] == second[0] else self.dominators.is_dominator(first[0], second[0])

    def list_assignments(self, step: int) -> list[Assignment]:
        """Return the simultaneous assignments that follow `step`, if it enters or leaves the regions of an op."""
        index = self._index
        if index.has_label(step, "Block"):
            owner = index.parents[step]
        elif index.templates[step].properties.get("role") == "yield":
            owner = index.parents[index.parents[step]] if index.parents[step] >= 0 else step
        else:
            owner = step
        if (region_model := self._regions.get(owner)) is None:
            return []
        groups = [index.list_children(owner, "Result")]
        if owner == step or region_model.kind in _LOOP_KINDS:
            groups += [index.list_children(blocks[0], "Argument") for blocks in index.list_regions(owner)]
        return [assignment for targets in groups for assignment in self._pair_operands(step, targets)]

    def list_edge_assignments(self, block: int) -> dict[int, list[Assignment]]:
        """Return the assignments of the branch that ends `block`, by successor."""
        index, assignments = self._index, defaultdict(list)
        for terminator in self.steps.get(block, [])[-1:]:
            successors = index.list_targets(index.parents[terminator], "BRANCHES_TO")
            if successors and index.list_children(index.parents[terminator], "Op")[-1] == terminator:
                targets = [argument for other in successors for argument in index.list_children(other, "Argument")]
                for target, source in self._pair_operands(terminator, targets):
                    assignments[self.locate_node(target)[0]].append((target, source))
        return assignments

    def _pair_operands(self, step: int, targets: Sequence[int]) -> Iterable[Assignment]:
        """Align the operands of `step` with `targets` at their ends, and keep the pairs that have a flow edge."""
        operands = self._index.operands.get(step, [])
        for number, target in enumerate(targets, len(operands) - len(targets)):
            is_forwarded = number >= 0 and operands[number] in self._index.forwarded.get(target, ())
            yield target, operands[number] if is_forwarded else None

    def _add_op(self, op: int, current: int) -> int:
        self._add_step(op, current)
        return super()._add_op(op, current)

    def _add_region(self, blocks: Sequence[int], predecessor: int) -> int:
        end = super()._add_region(blocks, predecessor)
        last_ops = self._index.list_children(blocks[0], "Op")[-1:]
        if len(blocks) == 1 and not any(self._index.get_property(op, "role") == "yield" for op in last_ops):
            self._add_step(blocks[0], end)
        return end

    def _add_step(self, step: int, block: int) -> None:
        self.steps[block].append(step)
        self.step_blocks[step] = block


def _remove_unproven_cycle(op: int, region: RegionModel, hazard_model: HazardModel) -> RegionModel:
    if region.kind is RegionKind.ANY:
        return replace(region, kind=RegionKind.BRANCH, may_skip=True)
    if region.kind is RegionKind.LOOP and (trip_count := hazard_model.compute_trip_count(op)) in (0, 1):
        return replace(region, kind=RegionKind.SEQUENCE, may_skip=not trip_count)
    return region
