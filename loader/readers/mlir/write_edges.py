"""Create the WRITES and MAY_WRITE edges from ops to storage roots, and the control dependence of those ops."""

from bisect import bisect_right
from collections.abc import Sequence

from explorer.loader.readers.mlir.points_to import PointsToAnalysis
from explorer.loader.readers.mlir.resolved_ir import UNDEFINED, ResolvedOp, ResolvedUnit
from explorer.loader.records import CONTROL, FORWARDED, UnitSubgraph


class WriteEdgeBuilder:
    """Adds the edges of the ops in `unit` that write, or may write, to `subgraph`."""

    def __init__(self, subgraph: UnitSubgraph, unit: ResolvedUnit, points_to: PointsToAnalysis) -> None:
        self._subgraph, self._unit, self._points_to = subgraph, unit, points_to
        self._guards: list[tuple[ResolvedOp, Sequence[int]]] = []

    def add_guard(self, op: ResolvedOp, conditions: Sequence[int]) -> None:
        """Record the values that control whether, or how often, the regions of `op` execute."""
        if conditions:
            self._guards.append((op, conditions))

    def add_edges(self) -> None:
        """Add all the edges. Call it once, when the unit is complete and its aliases are recorded."""
        candidates = [
            (op, self._find_destinations(op))
            for op in self._unit.ops
            if op.descriptor.writes or _has_unknown_effects(op)
        ]
        self._points_to.record_stores(candidates)
        writer_nodes = []
        for op, destinations in candidates:
            is_writer = self._add_writes(op, destinations) if op.descriptor.writes else self._add_may_writes(op)
            if is_writer:
                writer_nodes.append(op.node)
        if writer_nodes:
            self._add_control_dependence(writer_nodes)

    def _find_destinations(self, op: ResolvedOp) -> list[int]:
        """Return the global buffer of `op`, or else the operands that its `writes` key selects."""
        if op.global_buffer is not None:
            return [op.global_buffer]
        operands, destinations = op.operands, list[int]()
        for selector in op.descriptor.writes:
            if selector == "all":
                destinations += self._points_to.filter_memory_values(operands)
            elif selector == "outs":
                destinations += self._points_to.filter_memory_values(operands[number] for number in _find_outs(op))
            elif isinstance(selector, int) and -len(operands) <= selector < len(operands):
                destinations.append(operands[selector])
        return [value for value in destinations if value != UNDEFINED]

    def _add_writes(self, op: ResolvedOp, destinations: list[int]) -> bool:
        """Add a WRITES edge to each root of `destinations`. Return whether there is any root."""
        roots = dict.fromkeys(root for value in destinations for root in self._points_to.find_roots(value))
        for root in roots:
            if self._points_to.may_be_memory(root):
                self._subgraph.edges.append(("WRITES", op.node, root))
            elif "Argument" in self._subgraph.templates[root].labels and op.descriptor.effects == []:
                # The shared output tensor that the iterations of a parallel loop update is a value, not memory.
                self._subgraph.flows.append((op.node, root, FORWARDED))
        return bool(roots)

    def _add_may_writes(self, op: ResolvedOp) -> bool:
        """Add a MAY_WRITE edge to each root that `op` can reach. Return whether any edge was added."""
        edges = self._subgraph.edges
        previous_edge_count = len(edges)
        for operand_number, value in enumerate(op.operands):
            if self._points_to.may_be_memory(value):
                roots = self._points_to.find_reachable_roots(value)
                edges += [("MAY_WRITE", op.node, root, {"operand": operand_number}) for root in roots]
        if op.global_buffer is not None:
            edges.append(("MAY_WRITE", op.node, op.global_buffer))
        return len(edges) > previous_edge_count

    def _add_control_dependence(self, writer_nodes: list[int]) -> None:
        """Connect the non-constant conditions and bounds of each guard to the writers nested in it.

        `writer_nodes` must be sorted.
        """
        for op, conditions in self._guards:
            variable_conditions = [
                value
                for value in dict.fromkeys(conditions)
                if value != UNDEFINED and not self._points_to.is_constant(value)
            ]
            start, end = bisect_right(writer_nodes, op.node), bisect_right(writer_nodes, _find_last_descendant(op))
            nested_writers = writer_nodes[start:end]
            self._subgraph.flows += [
                (value, writer, CONTROL)
                for value in variable_conditions
                for writer in nested_writers
                if value != writer
            ]


def _has_unknown_effects(op: ResolvedOp) -> bool:
    descriptor = op.descriptor
    if descriptor.effects is not None or descriptor.is_function:
        return False
    return descriptor.semantics.role not in ("yield", "return")


def _find_outs(op: ResolvedOp) -> Sequence[int]:
    """Return the operand numbers in `outs(…)`. In generic form, these are the second segment or the last operand."""
    if op.outs:
        return op.outs
    numbers, sizes = range(len(op.operands)), op.descriptor.attributes.get("operandSegmentSizes")
    if isinstance(sizes, list) and len(sizes) >= 2 and all(type(size) is int for size in sizes):
        return numbers[sizes[0] : sizes[0] + sizes[1]]
    return numbers[-1:]


def _find_last_descendant(op: ResolvedOp) -> int:
    """Return the node of the last op that is nested in `op`, or the node of `op` if there is none."""
    while last_ops := [block.last_op for blocks in op.regions or () for block in blocks if block.last_op]:
        op = max(last_ops, key=lambda last_op: last_op.node)
    return op.node
