"""Create the FLOWS_TO and BRANCHES_TO edges of a unit: uses, forwarded values and control dependence."""

from collections import Counter
from collections.abc import Sequence

from explorer.loader.dialects.op_semantics import ValueGroup
from explorer.loader.readers.mlir.document import MLIRDocument
from explorer.loader.readers.mlir.points_to import PointsToAnalysis
from explorer.loader.readers.mlir.resolved_ir import UNDEFINED, ResolvedBlock, ResolvedOp, ResolvedUnit
from explorer.loader.readers.mlir.write_edges import WriteEdgeBuilder
from explorer.loader.records import CONTROL, FORWARDED, UnitSubgraph


class DataflowEdgeBuilder:
    """Adds edges to `subgraph` incrementally, while ops are appended to `unit`."""

    def __init__(self, subgraph: UnitSubgraph, unit: ResolvedUnit, document: MLIRDocument) -> None:
        self._subgraph, self._unit, self._document = subgraph, unit, document
        self._points_to = PointsToAnalysis(unit, document.catalog)
        self._write_edges = WriteEdgeBuilder(subgraph, unit, self._points_to)
        # (yielded value, argument) in ops that are not loops. The edge is added only if the argument has a use.
        self._deferred_flows: list[tuple[int, int]] = []
        self._processed_op_count = 0

    def process_new_ops(self) -> None:
        """Add the edges of the ops that were appended to the unit since the last call."""
        flows = self._subgraph.flows
        for op in self._unit.ops[self._processed_op_count :]:
            node = op.node
            for operand_number, producer in enumerate(op.operands):
                if producer != UNDEFINED:
                    flows.append((producer, node, operand_number))
            if op.regions is not None:
                self._add_region_edges(op)
            elif len(op.results) > 1:
                flows += [(node, result, FORWARDED) for result in op.results]
            if op.successors:
                self._add_branch_edges(op)
            if op.global_buffer is not None and op.results:
                flows.append((op.global_buffer, node, FORWARDED))
        self._processed_op_count = len(self._unit.ops)

    def finish_unit(self) -> None:
        """Add the remaining edges, including those that need the complete unit, such as WRITES."""
        self.process_new_ops()
        if self._deferred_flows:
            used_values = {source for source, _, _ in self._subgraph.flows}
            self._subgraph.flows += [
                (value, argument, FORWARDED) for value, argument in self._deferred_flows if argument in used_values
            ]
        self._write_edges.add_edges()

    def _add_region_edges(self, op: ResolvedOp) -> None:
        if op.descriptor.is_function:
            return
        pairs = op.descriptor.semantics.forwarding_pairs
        if _is_reduction(op):
            for region, blocks in enumerate(op.regions or ()):
                combined = [value for values in _collect_yields(op, region) for value in values]
                self._connect_all([op.operands[region], *combined], _get_entry_arguments(blocks), FORWARDED)
        elif pairs is None or not all(_has_matching_arity(op, source, target) for source, target in pairs):
            self._forward_conservatively(op)
        else:
            self._forward_by_position(op, pairs)
        if op.descriptor.writes:
            # The op writes the values that its body yields.
            self._connect_all([value for values in _collect_yields(op, None) for value in values], [op.node], FORWARDED)

    def _add_branch_edges(self, op: ResolvedOp) -> None:
        successors = op.successors or []
        edge_counts = Counter(successor.block.node for successor in successors)
        self._subgraph.edges += [("BRANCHES_TO", self._subgraph.parents[op.node], target) for target in edge_counts]
        operand_lists = [successor.operand_numbers for successor in successors]
        argument_count = sum(len(successor.block.arguments) for successor in successors)
        is_generic_branch = op.descriptor.is_generic and op.descriptor.semantics.role == "branch"
        if is_generic_branch and argument_count <= len(op.operands):
            trailing_numbers = iter(range(len(op.operands) - argument_count, len(op.operands)))
            operand_lists = [[next(trailing_numbers) for _ in successor.block.arguments] for successor in successors]
        forwarded_numbers = {number for numbers in operand_lists for number in numbers}
        conditions = [value for number, value in enumerate(op.operands) if number not in forwarded_numbers]
        for successor, numbers in zip(successors, operand_lists, strict=True):
            arguments = successor.block.arguments
            if len(numbers) == len(arguments):
                for number, argument in zip(numbers, arguments, strict=True):
                    self._forward_value(op.operands[number], argument)
                # With several edges to one block, the condition only selects that block's arguments.
                if edge_counts[successor.block.node] > 1:
                    self._connect_all(conditions, arguments, CONTROL)
            else:
                self._forward_through_op(op, arguments)

    def _forward_conservatively(self, op: ResolvedOp) -> None:
        """Let the op and the exits of its regions flow to all region arguments and results."""
        arguments = _collect_region_arguments(op)
        captured = op.captured_operands
        if captured and len(captured) == len(arguments) and op.descriptor.effects is not None:
            for number, argument in zip(captured, arguments, strict=True):
                self._forward_value(op.operands[number], argument)
            arguments = []
        self._forward_through_op(op, arguments + op.results)
        for blocks in op.regions or ():
            for exit_op in _find_exit_ops(blocks):
                self._forward_through_op(exit_op, arguments + op.results)

    def _forward_through_op(self, op: ResolvedOp, targets: Sequence[int]) -> None:
        """Let the node of `op` flow to `targets`, each of which may alias any of the op's operands."""
        self._connect_all([op.node], targets, FORWARDED)
        for target in targets:
            self._points_to.add_may_alias(target, op)

    def _forward_by_position(self, op: ResolvedOp, pairs: Sequence[tuple[ValueGroup, ValueGroup]]) -> None:
        """Forward each source group to its target, aligned at their ends. Values that remain are conditions."""
        is_loop = op.descriptor.semantics.role == "loop"
        # A value is identified by its list and its index there, because one value may be both a bound and an init.
        forwarded: set[tuple[int, int]] = set()
        assigned_targets: set[int] = set()
        region_yields = [_collect_yields(op, region) for region in range(len(op.regions or ()))]
        for source_group, target_group in pairs:
            targets = _select_targets(op, target_group)
            for values in _select_sources(op, source_group, region_yields):
                start = len(values) - len(op.results) if source_group.name == "inits" else source_group.start
                for index, target in zip(reversed(range(max(start, 0), len(values))), targets[::-1], strict=False):
                    forwarded.add((id(values), index))
                    assigned_targets.add(target)
                    if source_group.name == "yields" and target_group.name == "args" and not is_loop:
                        self._deferred_flows.append((values[index], target))
                    else:
                        self._forward_value(values[index], target)
        self._forward_reduction_inits(op)
        unassigned = [argument for argument in _collect_region_arguments(op) if argument not in assigned_targets]
        conditions = [value for index, value in enumerate(op.operands) if (id(op.operands), index) not in forwarded]
        self._connect_all(conditions, unassigned, CONTROL)
        # A reduction's private copy of a variable is unassigned too, but it is not an induction variable.
        buffers = {argument for argument in unassigned if self._points_to.has_memory_type(argument)}
        for argument in sorted(buffers):
            self._points_to.add_may_alias(argument, op)
        if is_loop:
            self._mark_induction_variables([argument for argument in unassigned if argument not in buffers], conditions)
        if not op.descriptor.writes:
            for values in (values for yields in region_yields for values in yields):
                conditions += [value for index, value in enumerate(values) if (id(values), index) not in forwarded]
        self._connect_all(conditions, op.results, CONTROL)
        self._write_edges.add_guard(op, conditions)

    def _forward_reduction_inits(self, op: ResolvedOp) -> None:
        """Forward the last operands of `op` to the combiner regions of each reduction that terminates its body."""
        for blocks in op.regions or ():
            for reduction in filter(_is_reduction, _find_exit_ops(blocks)):
                for combiner, init in zip((reduction.regions or [])[::-1], op.operands[::-1], strict=False):
                    self._connect_all([init], _get_entry_arguments(combiner), FORWARDED)

    def _mark_induction_variables(self, arguments: list[int], bounds: list[int]) -> None:
        """Set `induction` on `arguments`. An untyped one gets the type of the loop's bounds."""
        for argument in arguments:
            self._set_missing_type(argument, self._unit.value_types.get(bounds[0]) if bounds else "index")
            self._subgraph.properties[argument]["induction"] = True

    def _forward_value(self, value: int, target: int) -> None:
        if value != UNDEFINED:
            self._subgraph.flows.append((value, target, FORWARDED))
            self._points_to.add_alias(target, value)
            self._set_missing_type(target, self._unit.value_types.get(value))

    def _set_missing_type(self, value: int, type_text: str | None) -> None:
        """Set the type of an argument that a loop header binds without one."""
        template = self._subgraph.templates[value]
        if type_text and self._unit.value_types[value] is None and "Argument" in template.labels:
            self._unit.value_types[value] = type_text
            index = template.properties["index"]
            assert isinstance(index, int)
            self._subgraph.templates[value] = self._document.intern_value_template("Argument", index, type_text)

    def _connect_all(self, sources: Sequence[int], targets: Sequence[int], operand: int) -> None:
        """Add a FLOWS_TO edge from each distinct, defined source to each target."""
        distinct_sources = [source for source in dict.fromkeys(sources) if source != UNDEFINED]
        self._subgraph.flows += [(source, target, operand) for source in distinct_sources for target in targets]


def _is_reduction(op: ResolvedOp) -> bool:
    """Return whether `op` is a yield with one combiner region per operand, like `scf.reduce`."""
    return op.descriptor.semantics.role == "yield" and 0 < len(op.operands) == len(op.regions or ())


def _has_matching_arity(op: ResolvedOp, source: ValueGroup, target: ValueGroup) -> bool:
    """Return False if `operands -> args` pairs lists of different lengths, as in some versions of `linalg.map`."""
    is_one_to_one = (source.name, source.start, target.name, target.start) == ("operands", 0, "args", 0)
    return not is_one_to_one or len(op.operands) == len(_select_targets(op, target))


def _get_entry_arguments(blocks: list[ResolvedBlock]) -> list[int]:
    return blocks[0].arguments if blocks else []


def _collect_region_arguments(op: ResolvedOp) -> list[int]:
    return [argument for blocks in op.regions or () for argument in _get_entry_arguments(blocks)]


def _find_exit_ops(blocks: list[ResolvedBlock]) -> list[ResolvedOp]:
    """Return the ops that may exit a region.

    Custom syntax may elide a terminator without operands, so the last op of a block is not always one.
    """
    last_ops = [block.last_op for block in blocks if block.last_op and not block.last_op.descriptor.successors]
    return [
        op
        for op in last_ops
        if op.descriptor.semantics.role in ("yield", "return") or op.descriptor.effects is None or op.results
    ]


def _collect_yields(op: ResolvedOp, region: int | None) -> list[list[int]]:
    """Return one list of yielded values per exit of `region`, or of every region if it is None."""
    regions = op.regions or []
    yields = []
    for blocks in regions if region is None else regions[region : region + 1]:
        for exit_op in _find_exit_ops(blocks):
            if exit_op.descriptor.semantics.role in ("yield", "return"):
                yields.append(exit_op.operands)
                if exit_op.regions:  # A reduction has one region per value.
                    yields.append([values[-1] for values in _collect_yields(exit_op, None) if values])
            elif op.results:
                yields.append(exit_op.results or exit_op.operands)
    return yields


def _select_sources(op: ResolvedOp, group: ValueGroup, region_yields: list[list[list[int]]]) -> list[list[int]]:
    """Return the value lists that `group` names. The caller applies `group.start`."""
    if group.name == "yields":
        selected = region_yields if group.region is None else region_yields[group.region : group.region + 1]
        return [values for yields in selected for values in yields]
    return [_select_targets(op, group._replace(start=0)) if group.name == "args" else op.operands]


def _select_targets(op: ResolvedOp, group: ValueGroup) -> list[int]:
    """Return the results or region arguments that `group` names."""
    if group.name == "results":
        return op.results[group.start :]
    regions = (op.regions or [])[group.region or 0 :]
    return _get_entry_arguments(regions[0])[group.start :] if regions else []
