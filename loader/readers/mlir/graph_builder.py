"""Build the nodes of a unit from its syntax tree, and resolve each value name to the node that defines it."""

from collections.abc import Container, Sequence
from typing import TypeVar

from explorer.loader.property_values import MAX_ATTRIBUTE_LENGTH, truncate_text
from explorer.loader.readers.mlir.bindings import SlotRole, ValueSlot
from explorer.loader.readers.mlir.dataflow_edges import DataflowEdgeBuilder
from explorer.loader.readers.mlir.document import MLIRDocument
from explorer.loader.readers.mlir.op_descriptors import OpDescriptor, to_attribute_properties
from explorer.loader.readers.mlir.parser import ParsedBlock, ParsedOp
from explorer.loader.readers.mlir.resolved_ir import UNDEFINED, ResolvedBlock, ResolvedOp, ResolvedUnit, Successor
from explorer.loader.records import ROOT, OnStable, Properties, SymbolReference, UnitSubgraph

_FLUSH_INTERVAL_NODES = 2000  # A long function is passed to `on_stable` each time it has grown by this many nodes.
_Item = TypeVar("_Item")
_Binding = tuple[ValueSlot, ParsedOp]  # A block argument, and the op header or block label that declares it.


def build_subgraph(
    document: MLIRDocument, roots: Sequence[ParsedOp], child_units: Sequence[ParsedOp], on_stable: OnStable
) -> UnitSubgraph:
    """Return the subgraph of the unit that consists of `roots`.

    `child_units` has the first op of each nested unit. Nested units are built separately and are not included.
    """
    builder = _MLIRSubgraphBuilder(document, set(child_units), on_stable if len(roots) == 1 else None)
    for op in roots:
        node = builder.add_op(op, ROOT).node
        builder.subgraph.properties[node] |= {"file": document.file_name, "end_line": op.end_line}
    builder.finish_unit()
    return builder.subgraph


class _MLIRSubgraphBuilder:
    def __init__(self, document: MLIRDocument, child_units: Container[ParsedOp], on_stable: OnStable | None) -> None:
        self.document, self.child_units, self.on_stable = document, child_units, on_stable
        self.subgraph, self.unit = UnitSubgraph(), ResolvedUnit()
        self.edge_builder = DataflowEdgeBuilder(self.subgraph, self.unit, document)
        self.flushed_node_count = 0
        self.scope: dict[str, int] = {}
        self.shadowed_definitions: list[tuple[str, int | None]] = []  # The undo log of `scope`.
        self.pending_uses: list[tuple[str, ResolvedOp, int, ParsedOp]] = []  # The int is the operand number.
        self.pending_branches: list[tuple[ResolvedOp, list[int], ParsedOp]] = []  # With the operands' slot numbers.
        self.global_buffers: dict[tuple[str, ...], int] = {}
        self.entry_block = ROOT
        self.allows_forward_references = False

    def add_op(self, op: ParsedOp, parent: int) -> ResolvedOp:
        """Add the nodes of `op`, its regions and its results."""
        subgraph, values = self.subgraph, op.values
        descriptor, text_format = self.document.describe_op(op, at_module_level=parent == ROOT)
        global_buffer = self._intern_global_buffer(descriptor) if descriptor.uses_global else None
        text = text_format % tuple(values)
        if len(text) > MAX_ATTRIBUTE_LENGTH:
            text = truncate_text(text)
        properties: Properties = {"line": op.line, "text": text}
        if descriptor.location_slot is not None:
            properties |= self.document.locations.resolve_location(op.locations[descriptor.location_slot])
        if op.end_line != op.line:
            properties["end_line"] = op.end_line
        node = subgraph.add_node(descriptor.template, parent, properties)
        resolved = ResolvedOp(node, descriptor, [], [], global_buffer=global_buffer)
        self.unit.ops.append(resolved)
        if not descriptor.is_readable:
            properties["unreadable"] = True
            self.document.report_warning(op.line, "this op could not be parsed, so it is kept as text")
        if descriptor.symbols and not descriptor.is_function:
            is_call = "Call" in descriptor.template.labels
            subgraph.references += [
                SymbolReference(node, path, is_call and path == descriptor.target_symbol) for path in descriptor.symbols
            ]
        if descriptor.semantics.exports and descriptor.defined_symbol:
            subgraph.references.append(SymbolReference(node, ("", descriptor.defined_symbol), False))
        result_name_count = len(descriptor.result_counts)
        needs_slots = op.regions or descriptor.successors or descriptor.writes or descriptor.is_function
        if descriptor.is_simple and not needs_slots:
            self._resolve_operands(resolved, values[result_name_count:], op)
        else:
            self._add_operands_and_regions(resolved, op)
        if result_name_count:
            self._add_results(resolved, op, properties)
        return resolved

    def finish_unit(self) -> None:
        """Warn once about each undefined value name, and add the remaining edges."""
        self._resolve_pending_uses(0)
        reported_names = set()
        for name, resolved, _, op in self.pending_uses:
            self.subgraph.properties[resolved.node]["unreadable"] = True
            if name not in reported_names:
                reported_names.add(name)
                self.document.report_warning(op.line, f"{name} is not defined, so this use has no data flow edge")
        self.edge_builder.finish_unit()

    def _flush_stable_nodes(self) -> None:
        """Pass the subgraph to `on_stable`, unless a forward reference to a value or block is unresolved.

        Call it only between two ops of a function body, where nothing else is incomplete.
        """
        if self.on_stable and not self.pending_uses and not self.pending_branches:
            self.edge_builder.process_new_ops()
            self.on_stable(self.subgraph)
            self.flushed_node_count = len(self.subgraph.templates)

    def _resolve_operands(self, resolved: ResolvedOp, names: list[str], op: ParsedOp) -> None:
        scope = self.scope
        resolved.operands = operands = [scope.get(name, UNDEFINED) for name in names]
        if UNDEFINED in operands:
            for index, name in enumerate(names):
                if operands[index] == UNDEFINED:
                    operands[index] = self._lookup_value(name)
                if operands[index] == UNDEFINED:
                    self.pending_uses.append((name, resolved, index, op))

    def _lookup_value(self, name: str) -> int:
        return self.scope.get(name, self.scope.get(name.removesuffix("#0"), UNDEFINED))

    def _define_value(self, name: str, node: int) -> None:
        self.shadowed_definitions.append((name, self.scope.get(name)))
        self.scope[name] = node

    def _add_operands_and_regions(self, resolved: ResolvedOp, op: ParsedOp) -> None:
        """Handle the general case, in which the values in the text are not just the operands in order."""
        descriptor, regions = resolved.descriptor, op.regions or []
        used, bound = self._partition_slots(descriptor, op)
        self._resolve_operands(resolved, [op.values[slot.number] for slot in used], op)
        if descriptor.writes and not descriptor.is_generic:
            resolved.outs = [number for number, slot in enumerate(used) if slot.clause == "outs"]
        if bound[0] and all(slot.captured_slot is not None for slot in bound[0]):
            operand_numbers = {slot.number: number for number, slot in enumerate(used)}
            resolved.captured_operands = [
                operand_numbers[slot.captured_slot] for slot in bound[0] if slot.captured_slot in operand_numbers
            ]
        if descriptor.successors:
            self.pending_branches.append((resolved, [slot.number for slot in used], op))
        if descriptor.is_function and not any(block.ops or block.label for blocks in regions for block in blocks):
            self.subgraph.properties[resolved.node]["declaration"] = True
        elif regions:
            rotation = descriptor.semantics.last_region_first and not descriptor.is_generic
            resolved_regions = {}
            for printed_index, blocks in enumerate(regions):
                region = (printed_index + rotation) % len(regions)
                header_arguments = [(slot, op) for slot in bound[printed_index]]
                resolved_regions[region] = self._add_region(resolved, blocks, region, header_arguments)
            resolved.regions = [resolved_regions[region] for region in range(len(regions))]

    def _partition_slots(self, descriptor: OpDescriptor, op: ParsedOp) -> tuple[list[ValueSlot], list[list[ValueSlot]]]:
        """Return the operands of `op` and the arguments that it binds for each region, ordered as in generic form."""
        regions = op.regions or ()
        used: list[ValueSlot] = []
        bound: list[list[ValueSlot]] = [[] for _ in range(max(len(regions), 1))]
        for slot in descriptor.slots:
            name = op.values[slot.number]
            if slot.role is SlotRole.REPEATED and any(op.values[other.number] == name for other in used):
                continue
            if slot.role in (SlotRole.USED, SlotRole.REPEATED):
                used.append(slot)
                continue
            if slot.region < len(regions) and not descriptor.is_function:
                label = regions[slot.region][0].label
                if label and slot.role is SlotRole.BOUND and name in label.values:
                    continue  # The entry block's label declares it again.
                if (label and label.values) or self._is_operand(slot, name):
                    used.append(slot)
                    continue
            bound[slot.region].append(slot)
        if descriptor.is_generic:
            return used, bound
        semantics = descriptor.semantics
        if semantics.shares_header:
            bound = [bound[0] for _ in bound]
        if semantics.interleaved:
            return used[::2] + used[1::2], [slots[::2] + slots[1::2] for slots in bound]
        if semantics.argument_order and sum(slot.type is None for slot in bound[0]) == len(semantics.argument_order):
            bound[0] = _permute_prefix(bound[0], semantics.argument_order)
        return _permute_prefix(used, semantics.operand_order), bound

    def _is_operand(self, slot: ValueSlot, name: str) -> bool:
        """Return whether a value in an op's header is a use, and not the definition of a region argument."""
        if slot.role is SlotRole.BOUND:
            return False
        may_be_forward_reference = self.allows_forward_references and slot.type is None
        return self._lookup_value(name) != UNDEFINED or "#" in name or may_be_forward_reference

    def _add_region(
        self, parent_op: ResolvedOp, blocks: list[ParsedBlock], region: int, header_arguments: list[_Binding]
    ) -> list[ResolvedBlock]:
        """Add the blocks of one region in a scope of their own."""
        if not (blocks[0].label or blocks[0].ops or header_arguments) and parent_op.descriptor.is_generic:
            return []
        outer_definition_count = len(self.shadowed_definitions)
        outer_use_count, outer_branch_count = len(self.pending_uses), len(self.pending_branches)
        outer_allows_forward_references = self.allows_forward_references
        resolved_blocks, blocks_by_label = [], {}
        for index, block in enumerate(blocks):
            self.allows_forward_references = outer_allows_forward_references or index > 0
            arguments = header_arguments if index == 0 else []
            resolved_block, name = self._add_block(parent_op, block, region, index, arguments)
            resolved_blocks.append(resolved_block)
            blocks_by_label[name] = resolved_block
        self.allows_forward_references = outer_allows_forward_references
        self._resolve_pending_branches(outer_branch_count, blocks_by_label)
        self._resolve_pending_uses(outer_use_count)
        while len(self.shadowed_definitions) > outer_definition_count:
            name, previous_node = self.shadowed_definitions.pop()
            if previous_node is None:
                del self.scope[name]
            else:
                self.scope[name] = previous_node
        return resolved_blocks

    def _add_block(
        self, parent_op: ResolvedOp, block: ParsedBlock, region: int, index: int, arguments: list[_Binding]
    ) -> tuple[ResolvedBlock, str]:
        """Add a block, and return it with its name. The arguments of its label, if any, replace `arguments`."""
        block_name, properties = "", {"line": self.subgraph.properties[parent_op.node]["line"]}
        if label := block.label:
            block_name, slots = self.document.describe_label(label)
            properties = {"line": label.line, "name": block_name}
            arguments = [(slot, label) for slot in slots] or arguments
        node = self.subgraph.add_node(self.document.intern_block_template(region, index), parent_op.node, properties)
        resolved_block = ResolvedBlock(node)
        if self.entry_block == ROOT:
            self.entry_block = node
        generic_attributes = parent_op.descriptor.argument_attributes if index == 0 else ()
        for number, (slot, declaration) in enumerate(arguments):
            attributes = generic_attributes[number] if number < len(generic_attributes) else slot.attributes
            properties = to_attribute_properties(attributes) if attributes else {}
            if slot.location_slot is not None:
                properties |= self.document.locations.resolve_location(declaration.locations[slot.location_slot])
            name = declaration.values[slot.number]
            argument = self._add_value("Argument", node, number, slot.type, name, declaration.line, properties)
            resolved_block.arguments.append(argument)
        child_units, templates = self.child_units, self.subgraph.templates
        is_function_body = parent_op.node == 0 and parent_op.descriptor.is_function
        for op in block.ops:
            if not child_units:
                resolved_block.last_op = self.add_op(op, node)
                if is_function_body and len(templates) - self.flushed_node_count >= _FLUSH_INTERVAL_NODES:
                    self._flush_stable_nodes()
            elif op in child_units:
                self.subgraph.child_containers.append(node)
        return resolved_block, block_name

    def _add_value(
        self, label: str, parent: int, index: int, type_text: str | None, name: str, line: int, properties: Properties
    ) -> int:
        properties["name"], properties["line"] = name, line
        node = self.subgraph.add_node(self.document.intern_value_template(label, index, type_text), parent, properties)
        self.unit.value_types[node] = type_text
        self._define_value(name, node)
        return node

    def _add_results(self, resolved: ResolvedOp, op: ParsedOp, properties: Properties) -> None:
        """Define the results of `op`. An op with one result and no regions is itself the node of that result."""
        descriptor, node = resolved.descriptor, resolved.node
        if len(descriptor.result_types) == 1 and not op.regions:
            properties["results"] = op.values[:1]
            self._define_value(op.values[0], node)
            self.unit.value_types[node] = descriptor.result_types[0]
            resolved.results = [node]
            return
        names = properties["results"] = [
            name if count == 1 else f"{name}#{index}"
            for name, count in zip(op.values, descriptor.result_counts, strict=False)
            for index in range(count)
        ]
        for index, (name, type_text) in enumerate(zip(names, descriptor.result_types, strict=True)):
            resolved.results.append(self._add_value("Result", node, index, type_text, name, op.line, {}))
            if name.endswith("#0"):
                self._define_value(name.removesuffix("#0"), resolved.results[-1])

    def _intern_global_buffer(self, descriptor: OpDescriptor) -> int | None:
        """Return the `Buffer` node of the op's global.

        A function has one such node per global, so that a write through one op reaches a read through another.
        """
        symbol = descriptor.target_symbol
        if symbol is None or self.entry_block == ROOT:
            return None
        if symbol not in self.global_buffers:
            template = self.document.intern_value_template("Buffer", None, None)
            properties: Properties = {"name": "@" + "::".join(symbol)}
            self.global_buffers[symbol] = self.subgraph.add_node(template, self.entry_block, properties)
        return self.global_buffers[symbol]

    def _resolve_pending_uses(self, start: int) -> None:
        """Look up the uses from index `start` on again. Those that are still undefined stay pending."""
        uses, self.pending_uses[start:] = self.pending_uses[start:], []
        for use in uses:
            name, resolved, index, _ = use
            resolved.operands[index] = self._lookup_value(name)
            if resolved.operands[index] == UNDEFINED:
                self.pending_uses.append(use)

    def _resolve_pending_branches(self, start: int, blocks_by_label: dict[str, ResolvedBlock]) -> None:
        for resolved, operand_slots, op in self.pending_branches[start:]:
            resolved.successors = []
            operand_numbers = {slot: number for number, slot in enumerate(operand_slots)}
            for label, slots in resolved.descriptor.successors:
                if label in blocks_by_label:
                    numbers = [operand_numbers[slot] for slot in slots if slot in operand_numbers]
                    resolved.successors.append(Successor(blocks_by_label[label], numbers))
                else:
                    self.document.report_warning(op.line, f"there is no block {label} in this region")
        del self.pending_branches[start:]


def _permute_prefix(items: list[_Item], order: Sequence[int]) -> list[_Item]:
    """Reorder the first `len(order)` items. A shorter list is returned unchanged."""
    return [items[index] for index in order] + items[len(order) :] if len(items) >= len(order) else items
