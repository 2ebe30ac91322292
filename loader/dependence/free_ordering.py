"""Whether a path from a free to a later access proves an error, or may be infeasible."""

from enum import StrEnum
from functools import cached_property

from explorer.core.algorithms import find_reachable
from explorer.loader.dependence.hazard_model import HazardModel
from explorer.loader.dependence.model import Concurrency, MemoryModel, RegionKind
from explorer.loader.dependence.op_graph import OpGraph
from explorer.loader.dependence.unit_index import MISSING_OPERAND, UnitIndex


class Relation(StrEnum):
    """The stored `relation` of a `HAZARD` edge from a free or a call."""

    DOMINATES = "dominates"  # The buffer has been freed whenever the access executes.
    REPEATS = "repeats"  # Every iteration of a loop executes both.
    POST_DOMINATES = "post-dominates"  # The access executes whenever the free has.
    SELECTED = "selected"  # The access is through a select, one of whose buffers has been freed on every path.


class FreeOrdering:
    def __init__(self, index: UnitIndex, model: MemoryModel, hazard_model: HazardModel, graph: OpGraph) -> None:
        self._index, self._model, self._hazard_model, self._graph = index, model, hazard_model, graph

    def find_relation(self, free: int, access: int, root: int, *, is_address_taken: bool) -> Relation | None:
        """Return the relation of two ops that use `root`, given a path between them and that it is not dominance."""
        if self._is_repeated(free, access, root):
            return Relation.REPEATS
        if self.may_be_dead(free, is_address_taken=is_address_taken):
            return None
        graph = self._graph
        start, end, definition = (graph.locate_node(node)[0] for node in (free, access, root))
        if start == end:
            return Relation.POST_DOMINATES if free < access else None
        if not graph.post_dominators.is_dominator(end, start):
            return None
        if graph.positions[definition] == graph.positions[start] and definition in graph.cyclic_blocks:
            between = find_reachable(
                graph.successors[start], lambda node: () if node == end else graph.successors[node]
            )
            if definition in between:
                return None
        return Relation.POST_DOMINATES

    def may_be_dead(self, free: int, *, is_address_taken: bool) -> bool:
        """Return whether the condition of `free` may never hold, as with an ownership flag or an address comparison."""
        block = self._graph.step_blocks[free]
        if block in self._flag_guarded_blocks or (is_address_taken and block in self._graph.guarded_blocks):
            return True
        while (free := self._index.parents[free]) > 0:
            if (region := self._model.regions.get(free)) and (
                region.kind is RegionKind.ANY
                or region.concurrency is not Concurrency.NONE
                or (region.kind is RegionKind.LOOP and self._hazard_model.compute_trip_count(free) == 0)
                or (region.kind is RegionKind.BRANCH and any(map(self._is_flag, region.conditions)))
            ):
                return True
        return False

    def is_selectable(self, select: int, access: int) -> bool:
        """Return whether nothing in the unit suggests that `access` avoids one of the alternatives of `select`."""
        return (
            self._hazard_model.get_folder(select) is not None
            and not self._is_flag(self._index.operands[select][0])
            and self._graph.step_blocks[access] not in self._graph.guarded_blocks
        )

    def _is_repeated(self, free: int, access: int, root: int) -> bool:
        graph = self._graph
        blocks = [graph.step_blocks[free], graph.step_blocks[access]]
        for loop in graph.loops.list_exited_loops(blocks[0], graph.locate_node(root)[0]):
            header = min(loop.blocks, key=graph.ranks.__getitem__)
            latches = [block for block in graph.predecessors[header] if block in loop.blocks]
            if blocks[1] in loop.blocks and all(
                graph.dominators.is_dominator(block, latch) for block in blocks for latch in latches
            ):
                return True
        return False

    @cached_property
    def _flag_guarded_blocks(self) -> set[int]:
        """The guarded blocks below a branch between blocks whose condition is a flag."""
        graph, blocks = self._graph, set()
        for block in graph.order:
            if block in graph.guarded_blocks:
                parent = graph.dominators.parents[block]
                branches = graph.steps.get(parent, [])[-1:] if len(graph.successors[parent]) > 1 else []
                conditions = [value for op in branches for value in self._index.operands.get(op, [])[:1]]
                if parent in blocks or any(map(self._is_flag, conditions)):
                    blocks.add(block)
        return blocks

    def _is_flag(self, condition: int) -> bool:
        """Return whether `condition` is a constant, is forwarded by control flow, or directly combines such values."""
        index = self._index
        if condition == MISSING_OPERAND:
            return True
        type_texts = index.get_property(condition, "types") or ()
        operands = [
            operand
            for operand in index.operands.get(condition, ())
            if operand != MISSING_OPERAND and index.get_property(operand, "type") in type_texts
        ]
        return index.is_constant(condition) or any(value in index.forwarded for value in (condition, *operands))
