"""Evaluation of pointers to shared memory, and of the integers that select their slots, along one path."""

from collections.abc import Hashable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from explorer.core.algorithms import find_reachable
from explorer.loader.dependence.hazard_model import HazardModel
from explorer.loader.dependence.op_graph import Assignment, OpGraph
from explorer.loader.dependence.unit_index import MISSING_OPERAND, UnitIndex

Environment = dict[int, Hashable]


class Symbol(NamedTuple):
    """The unknown value of `node` at one of its executions."""

    node: int
    generation: int = 0


class Slot(NamedTuple):
    """The part of `base` that a sequence of views selects. A view is the `form` of its op, and its indices."""

    base: Symbol
    views: tuple[tuple[str, tuple[Hashable, ...]], ...] = ()


class Overlap(Enum):
    DISJOINT = auto()
    POSSIBLE = auto()
    CERTAIN = auto()


def compare_slots(first: Slot, second: Slot) -> Overlap:
    if first.base != second.base:
        return Overlap.DISJOINT
    for (form, indices), (other_form, other_indices) in zip(first.views, second.views, strict=False):
        if form != other_form:
            return Overlap.POSSIBLE
        if indices != other_indices:
            is_constant = all(type(index) is int for index in (*indices, *other_indices))
            return Overlap.DISJOINT if is_constant else Overlap.POSSIBLE
    return Overlap.CERTAIN


class SlotEvaluator:
    """Evaluates `pointers`, and only the values that they are computed from."""

    def __init__(self, index: UnitIndex, hazard_model: HazardModel, graph: OpGraph, pointers: Iterable[int]) -> None:
        self._index, self._hazard_model, self._graph = index, hazard_model, graph
        self.tracked = set(find_reachable(pointers, self._list_inputs))
        self._last_positions: dict[int, int] = {}
        for step, block in graph.step_blocks.items():
            for value in self.tracked.intersection(index.operands.get(step, ())):
                self._last_positions[value] = max(graph.positions[block], self._last_positions.get(value, 0))

    def get_slot(self, environment: Environment, pointer: int) -> Slot:
        value = self._get_value(environment, pointer)
        return value if isinstance(value, Slot) else Slot(value if isinstance(value, Symbol) else Symbol(pointer))

    def execute_op(self, environment: Environment, op: int) -> None:
        """Define the tracked results of `op`, which has no regions."""
        index = self._index
        for result in self.tracked.intersection(index.list_results(op)):
            if self._hazard_model.get_constant(result) is not None:
                continue
            value: object = None
            if result == op and self._list_inputs(op):
                operands = [self._get_value(environment, operand) for operand in index.operands[op]]
                if folder := self._hazard_model.get_folder(op):
                    value = folder(operands)
                else:
                    base, views = self.get_slot(environment, index.operands[op][0])
                    value = Slot(base, (*views, (index.get_property(op, "form"), tuple(operands[1:]))))
            elif "allocate" in (index.get_property(op, "effects") or ()):
                value = Symbol(result)
            environment[result] = _create_symbol(environment, result) if value is None else value

    def assign_values(self, environment: Environment, step: int, assignments: Sequence[Assignment]) -> None:
        """Apply the assignments of `step`. A value that an undecided branch selects is unknown."""
        graph, updates = self._graph, {}
        for target, source in assignments:
            value: Hashable = None
            if self._index.get_property(target, "induction"):
                value = self._advance_induction(environment, step, target)
            elif source is not None:
                block, target_block = graph.step_blocks[step], graph.locate_node(target)[0]
                if block not in graph.guarded_blocks or target_block in graph.guarded_blocks:
                    value = self._get_value(environment, source)
            updates[target] = _create_symbol(environment, target) if value is None else value
        environment |= updates

    def remove_dead_values(self, environment: Environment, block: int) -> Environment:
        position = self._graph.positions[block]
        return {node: value for node, value in environment.items() if self._last_positions.get(node, -1) >= position}

    def _advance_induction(self, environment: Environment, step: int, variable: int) -> int | None:
        loop = self._index.parents[self._index.parents[variable]]
        first, increment = self._hazard_model.get_induction_range(loop)
        if step == loop:
            return first
        current = environment.get(variable)
        return current + increment if isinstance(current, int) and increment is not None else None

    def _get_value(self, environment: Environment, value: int) -> Hashable:
        if value in environment:
            return environment[value]
        constant = None if value == MISSING_OPERAND else self._hazard_model.get_constant(value)
        return Symbol(value) if constant is None else constant

    def _list_inputs(self, value: int) -> list[int]:
        index, model = self._index, self._hazard_model
        if index.has_label(value, "Value"):
            return index.forwarded.get(value, [])
        operands = index.operands.get(value, [])
        if not operands or MISSING_OPERAND in operands:
            return []
        effects = index.get_property(value, "effects")
        is_view = effects is not None and not effects and model.is_pointer(value) and model.is_pointer(operands[0])
        return operands if is_view or model.get_folder(value) else []


def _create_symbol(environment: Environment, node: int) -> Symbol:
    """Return a symbol that differs from those of the earlier executions of `node`."""
    generations = (value.generation for value in environment.values() if isinstance(value, Symbol))
    return Symbol(node, max(generations, default=0) + 1 if node in environment else 0)
