"""Conversion of a function's IR tree to the nodes and edges of its subgraph."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from explorer.loader.property_values import to_property_value
from explorer.loader.readers.tir.ir_nodes import (
    DTYPE_PATTERN,
    MAX_NESTING_DEPTH,
    Buffer,
    Expr,
    IRFunction,
    IRNode,
    SizeLimitError,
    Suite,
    Var,
    get_integer_value,
)
from explorer.loader.readers.tir.pointers import find_pointee, find_pointer_accesses
from explorer.loader.readers.tir.printer import format_expression, format_signature, format_statement, format_type
from explorer.loader.records import CONTROL, FORWARDED, ROOT, NodeTemplate, Properties, SymbolReference, UnitSubgraph

_FUNCTION = NodeTemplate(("Function",), {})
_ARGUMENT = NodeTemplate(("Value", "Argument"), {})
_INDUCTION_VARIABLE = NodeTemplate(("Value", "Argument"), {"induction": True, "index": 0})
_BUFFER_ARGUMENT = NodeTemplate(("Value", "Argument", "Buffer"), {})
_BUFFER = NodeTemplate(("Value", "Buffer"), {})
_SIZE = NodeTemplate(("Value", "Size"), {})
_RESULT = NodeTemplate(("Value", "Result"), {"index": 0})
_RESULT_BUFFER = NodeTemplate(("Value", "Result", "Buffer"), {"index": 0})

_FUNCTION_POSITION = 0
_ENTRY_BLOCK_POSITION = 1
_ROLES = {"tir.for": "loop", "tir.return": "return", "relax.return": "return", "tir.const": "constant"}
_EFFECTS = {"tir.load": "read", "tir.store": "write", "tir.allocate": "allocate", "tir.alloc_buffer": "allocate"}
_LOOP_OPS = ("tir.for", "tir.while")
# Ops whose suites are control dependent on their operands.
_CONTROL_OPS = frozenset((*_LOOP_OPS, "tir.if", "relax.if", "tir.launch_thread", "tir.block"))
_JUMP_OPS = frozenset(("tir.break", "tir.continue", "tir.return"))
_IMPURE_RELAX_CALLS = ("relax.call", "relax.call_packed", "relax.call_tir_inplace", "relax.vm.call_tir_dyn")
_SUITE_HEADERS = {"init": "with T.init():", "else": "else:"}


def build_subgraph(function: IRFunction, file_name: str) -> UnitSubgraph:
    """Return the subgraph of `function`. Raise `SizeLimitError` if its statements are nested too deeply."""
    return _TirSubgraphBuilder(function).build_subgraph(file_name)


def to_attribute_properties(attributes: Properties | None) -> Properties:
    """Return `attributes` as node properties, with the prefix `attr_` on each key."""
    if not attributes:
        return {}
    return {f"attr_{to_property_value(key)}": to_property_value(value) for key, value in attributes.items()}


@lru_cache(maxsize=4096)
def _create_op_template(name: str, field: str | None, dtype: str | None, is_call: bool) -> NodeTemplate:
    properties: Properties = {"name": to_property_value(name), "dialect": name.partition(".")[0]}
    if field:
        properties["field"] = field
    if dtype:
        properties["dtype"] = to_property_value(dtype)
    if role := "call" if is_call else _ROLES.get(name):
        properties["role"] = role
    if name in _EFFECTS:
        properties["effects"] = [_EFFECTS[name]]
    labels = ("Op", "Call") if is_call else ("Op", "Loop") if name in _LOOP_OPS else ("Op",)
    return NodeTemplate(labels, properties)


@lru_cache(maxsize=64)
def _create_block_template(field: str, region_index: int, is_sequence: bool) -> NodeTemplate:
    properties: Properties = {"field": field, "region": region_index, "index": 0}
    if is_sequence:
        properties["sequence"] = True
    return NodeTemplate(("Block",), properties)


class _GuardedJump(NamedTuple):
    """A break, continue or return, with the positions of the conditions that it is control dependent on."""

    name: str
    position: int
    guards: list[int]


class _TirSubgraphBuilder:
    """Builds the subgraph of one function. Graph nodes are identified by their position in the subgraph.

    An op is added after its operands and before its suites, so that flow edges point forward.
    """

    def __init__(self, function: IRFunction) -> None:
        self._function = function
        self._subgraph = UnitSubgraph()
        self._value_positions: dict[Var | Buffer, int] = {}
        # The node that a write through a view, a pointer or an alias modifies.
        self._storage_positions: dict[Var | Buffer, int] = {}
        # The expressions that determine the offset of a view in its base.
        self._view_offsets: dict[Buffer, list[int]] = {}
        self._guards: list[int] = []
        self._writers: list[int] = []
        self._jumps: list[_GuardedJump] = []
        self._write_only_pointers: set[Expr] = set()
        self._line: int | None = None
        self._depth = 0

    def build_subgraph(self, file_name: str) -> UnitSubgraph:
        function = self._function
        properties: Properties = {
            "name": to_property_value(function.name),
            "op": function.op,
            "namespace": function.namespace,
            "file": file_name,
            "text": to_property_value(function.text or format_signature(function)),
        }
        if function.line and function.end_line:
            properties |= {"line": function.line, "end_line": function.end_line}
        self._subgraph.add_node(_FUNCTION, ROOT, properties | to_attribute_properties(function.attributes))
        self._add_suite(Suite("body", function.body), _FUNCTION_POSITION, 0, [], function.parameters)
        for jump in self._jumps:
            self._guard_subsequent_writes(jump.position, jump)
        return self._subgraph

    def _add_suite(
        self,
        suite: Suite,
        parent: int,
        region_index: int,
        conditions: list[int],
        parameters: Sequence[Var | Buffer] = (),
    ) -> int | None:
        """Add `suite`, which is control dependent on `conditions`, and return the position of its last statement."""
        self._depth += 1
        if self._depth > MAX_NESTING_DEPTH:
            raise SizeLimitError(f"statements are nested over {MAX_NESTING_DEPTH:,} deep")
        subgraph, statements = self._subgraph, suite.statements
        # Up to TVM 0.23, the SeqStmt starts after the leading bindings, and the next binding is its last element.
        count = len(statements)
        sequence_start = next((index for index in range(count) if not statements[index].encloses_remainder), count)
        sequence_end = next(
            (index for index in range(sequence_start, count) if statements[index].encloses_remainder), count
        )
        properties: Properties = {}
        if self._function.line is None and suite.field in _SUITE_HEADERS:
            properties["text"] = _SUITE_HEADERS[suite.field]
        is_sequence = count - sequence_start > 1
        block = subgraph.add_node(_create_block_template(suite.field, region_index, is_sequence), parent, properties)
        for index, parameter in enumerate(parameters):
            template = _BUFFER_ARGUMENT if isinstance(parameter, Buffer) else _ARGUMENT
            position = self._add_value(template, block, parameter)
            subgraph.properties[position]["index"] = index
        if suite.induction_variable:
            position = self._add_value(_INDUCTION_VARIABLE, block, suite.induction_variable)
            subgraph.flows += [(bound, position, CONTROL) for bound in conditions]
        outer_guard_count = len(self._guards)
        self._guards += [
            condition for condition in conditions if subgraph.templates[condition].properties.get("name") != "tir.const"
        ]
        last_position = None
        for index, statement in enumerate(statements):
            last_position = self._add_statement(statement, block)
            if index > sequence_end:
                subgraph.properties[last_position]["enclosed"] = True
        del self._guards[outer_guard_count:]
        self._depth -= 1
        return last_position

    def _add_statement(self, node: IRNode, parent: int) -> int:
        subgraph = self._subgraph
        self._line = node.line
        position, operands = self._add_op(node, None)
        subgraph.parents[position] = parent
        properties = subgraph.properties[position]
        properties["text"] = to_property_value(node.text or format_statement(node))
        if node.end_line and node.end_line != node.line:
            properties["end_line"] = node.end_line
        if node.extra_properties:
            properties |= {key: to_property_value(value) for key, value in node.extra_properties.items()}
        if node.name == "tir.for":
            properties |= _build_loop_properties(node)
        elif node.name == "tir.while":
            properties |= {"kind": "while", "lower": ["?"], "upper": ["?"], "step": ["?"]}
        elif node.name == "tir.axis" and isinstance(node.defines, Var) and node.defines.extent:
            properties["dimensions"] = _format_expressions([node.defines.extent])
        elif node.name == "tir.store" and node.buffer:
            self._add_write("WRITES", position, node.buffer)
        elif node.name in _JUMP_OPS and self._guards:
            self._jumps.append(_GuardedJump(node.name, position, list(self._guards)))
        if node.defines and node.name != "relax.if":
            self._add_definition(node, node.defines, position, operands)
        for member in node.members:
            self._add_statement(member, position)
        conditions = operands if node.name in _CONTROL_OPS else []
        last_statements = [
            self._add_suite(suite, position, region_index, conditions) for region_index, suite in enumerate(node.suites)
        ]
        if self._jumps and node.name in _LOOP_OPS:
            self._resolve_loop_jumps(position)
        if node.defines and node.name == "relax.if":
            result = self._add_value(_RESULT, position, node.defines)
            subgraph.flows += [(statement, result, FORWARDED) for statement in last_statements if statement is not None]
            subgraph.flows += [(condition, result, CONTROL) for condition in operands]
        return position

    def _resolve_loop_jumps(self, loop: int) -> None:
        """Add control edges to the writes that the jumps in `loop` can skip.

        A continue skips the remainder of an iteration, and a break also skips all later iterations.
        A return also skips the code after the loop, so it stays pending.
        """
        loop_jumps = [jump for jump in self._jumps if jump.position > loop]
        del self._jumps[len(self._jumps) - len(loop_jumps) :]
        for jump in loop_jumps:
            if jump.name == "tir.return":
                self._jumps.append(jump._replace(position=loop))
            else:
                self._guard_subsequent_writes(loop if jump.name == "tir.break" else jump.position, jump)

    def _guard_subsequent_writes(self, start_position: int, jump: _GuardedJump) -> None:
        # A call expression that precedes a guard may flow into it, and a back edge would then form a cycle.
        self._subgraph.flows += [
            (guard, writer, CONTROL)
            for writer in dict.fromkeys(self._writers[bisect_right(self._writers, start_position) :])
            for guard in jump.guards
            if guard < writer or "field" not in self._subgraph.templates[writer].properties
        ]

    def _add_op(self, node: IRNode, field: str | None) -> tuple[int, list[int]]:
        """Add `node` after its operands, and return its position and theirs. The caller sets its parent."""
        subgraph = self._subgraph
        accesses = list(find_pointer_accesses(node)) if node.operands and node.operands[0][0] == "argument" else ()
        self._write_only_pointers.update(pointer for pointer, mode in accesses if mode == "write")
        operands = [self._add_expression(operand, operand_field) for operand_field, operand in node.operands]
        is_read = node.buffer is not None and node.name != "tir.store" and node not in self._write_only_pointers
        source_buffer = self._resolve_value(node.buffer) if node.buffer and is_read else None
        properties = to_attribute_properties(node.attributes)
        if self._line:
            properties["line"] = self._line
        if node.buffer:
            properties["buffer"] = to_property_value(node.buffer.name)
        is_call = node.callee is not None and node.name != "relax.global_var"
        position = subgraph.add_node(_create_op_template(node.name, field, node.dtype, is_call), ROOT, properties)
        for index, operand in enumerate(operands):
            if subgraph.parents[operand] == ROOT:
                subgraph.parents[operand] = position
            subgraph.flows.append((operand, position, index))
        if source_buffer is not None:
            subgraph.flows.append((source_buffer, position, len(operands)))
        if node.buffer and node.buffer.base:
            subgraph.flows += [(source, position, FORWARDED) for source in self._find_layout_sources(node.buffer)]
        if node.callee is not None:
            properties["symbols"] = [str(to_property_value(node.callee))]
            if is_call:
                properties["callee"] = to_property_value(node.callee)
            subgraph.references.append(SymbolReference(position, (node.callee,), is_call))
        for pointer, mode in accesses:
            self._write_only_pointers.discard(pointer)
            target = pointer if isinstance(pointer, Var) else pointer.buffer
            if target and mode != "read":
                self._add_write("MAY_WRITE" if mode == "unknown" else "WRITES", position, target)
        if node.name in _IMPURE_RELAX_CALLS:
            self._add_relax_writes(node, position)
        return position, operands

    def _find_layout_sources(self, view: Buffer) -> list[int]:
        """Return the positions of the variables and buffers that the offset and strides of `view` depend on."""
        expressions = [*view.strides, *([view.offset] if view.offset else [])]
        for expression in expressions:  # The list is also the worklist: appended operands are visited.
            if isinstance(expression, IRNode):
                expressions += [operand for _, operand in expression.operands]
        values = dict.fromkeys(
            expression.buffer if isinstance(expression, IRNode) else expression for expression in expressions
        )
        return [self._value_positions[value] for value in values if value in self._value_positions]

    def _add_relax_writes(self, call: IRNode, position: int) -> None:
        """Add the writes of a Relax call: to its in-place operands or, if its result is discarded, to any operand."""
        inplace_indices = (call.attributes or {}).get("inplace_indices", ())
        is_result_discarded = call.defines is None or call.defines.name.startswith("_")
        for index, (_, operand) in enumerate(call.operands):
            if isinstance(operand, Var) and operand.is_relax:
                if isinstance(inplace_indices, list) and index in inplace_indices:
                    self._add_write("WRITES", position, operand)
                elif call.name != "relax.call_tir_inplace" and is_result_discarded:
                    self._add_write("MAY_WRITE", position, operand)

    def _add_expression(self, expression: Expr, field: str) -> int:
        """Add `expression` and return its position. A TIR variable gets a node per use; a Relax variable does not."""
        if isinstance(expression, IRNode):
            return self._add_op(expression, field)[0]
        definition = self._resolve_value(expression)
        if expression.is_relax:
            return definition
        properties: Properties = {"variable": to_property_value(expression.name)}
        if self._line:
            properties["line"] = self._line
        use = self._subgraph.add_node(_create_op_template("tir.var", field, expression.dtype, False), ROOT, properties)
        self._subgraph.flows.append((definition, use, 0))
        return use

    def _add_definition(self, node: IRNode, result: Var | Buffer, position: int, operands: list[int]) -> None:
        """Record that the statement at `position` defines `result`. Only a buffer gets a separate node."""
        subgraph = self._subgraph
        properties = subgraph.properties[position]
        properties["results"] = [str(to_property_value(result.name))]
        if isinstance(result, Var):
            self._value_positions[result] = position
            if result.is_relax:
                properties |= _build_type_properties(result)
                if type_text := properties.pop("type", None):
                    properties["types"] = [str(type_text)]
            if node.name in ("tir.let", "relax.bind") and node.operands:
                value = node.operands[0][1]
                aliased = value if isinstance(value, Var) else find_pointee(value)
                if aliased and aliased in self._value_positions:
                    self._storage_positions[result] = self._resolve_storage(aliased)
            return
        properties |= {key: value for key, value in _build_type_properties(result).items() if key != "type"}
        buffer = self._add_value(_RESULT_BUFFER, position, result)
        subgraph.flows.append((position, buffer, FORWARDED))
        if result.base is not None:
            self._storage_positions[result] = storage = self._resolve_storage(result.base)
            subgraph.flows.append((self._resolve_value(result.base), position, len(operands)))
            subgraph.edges.append(("VIEW_OF", buffer, storage))
            base_offsets = self._view_offsets.get(result.base, []) if isinstance(result.base, Buffer) else []
            self._view_offsets[result] = base_offsets + operands

    def _add_write(self, edge_type: str, writer: int, target: Buffer | Var) -> None:
        self._writers.append(writer)
        self._subgraph.edges.append((edge_type, writer, self._resolve_storage(target)))
        self._subgraph.flows += [(guard, writer, CONTROL) for guard in self._guards]
        if isinstance(target, Buffer):
            self._subgraph.flows += [(offset, writer, FORWARDED) for offset in self._view_offsets.get(target, ())]

    def _resolve_storage(self, value: Buffer | Var) -> int:
        """Return the position of the storage behind `value`, through any views and aliases."""
        if isinstance(value, Buffer) and value.base and value not in self._value_positions:
            return self._resolve_storage(value.base)
        return self._storage_positions[value] if value in self._storage_positions else self._resolve_value(value)

    def _resolve_value(self, value: Var | Buffer) -> int:
        """Return the position of the definition of `value`.

        An undeclared view resolves to its base. Any other undeclared value is added to the entry block.
        """
        if value in self._value_positions:
            return self._value_positions[value]
        if isinstance(value, Buffer) and value.base:
            return self._resolve_value(value.base)
        return self._add_value(_BUFFER if isinstance(value, Buffer) else _SIZE, _ENTRY_BLOCK_POSITION, value)

    def _add_value(self, template: NodeTemplate, parent: int, value: Var | Buffer) -> int:
        properties: Properties = {"name": to_property_value(value.name), **_build_type_properties(value)}
        if value.line:
            properties["line"] = value.line
        if isinstance(value, Buffer):
            properties |= _build_layout_properties(value)
        elif value.non_negative:
            properties["non_negative"] = True
        self._value_positions[value] = position = self._subgraph.add_node(template, parent, properties)
        return position


def _build_type_properties(value: Var | Buffer) -> Properties:
    properties: Properties = {}
    if value.dtype:
        properties["dtype"] = to_property_value(value.dtype)
    if type_text := format_type(value):
        properties["type"] = to_property_value(type_text)
    if value.shape is not None:
        sizes = [size if size is not None and 0 <= size < 2**63 else -1 for size in map(get_integer_value, value.shape)]
        properties["shape"] = sizes
        if -1 in sizes:
            properties["dimensions"] = _format_expressions(value.shape)
        elif (match := DTYPE_PATTERN.fullmatch(value.dtype or "")) and (match[2] or match[1] == "bool"):
            element_bits = int(match[2] or 8) * int(match[4] or 1)
            byte_count = (math.prod(sizes) * element_bits + 7) // 8
            if byte_count < 2**63:
                properties["bytes"] = byte_count
    if isinstance(value, Buffer):
        properties["space"] = to_property_value(value.scope)
    return properties


def _build_layout_properties(buffer: Buffer) -> Properties:
    properties: Properties = {"strides": _format_expressions(buffer.strides)} if buffer.strides else {}
    if buffer.offset is not None and get_integer_value(buffer.offset) != 0:
        properties["elem_offset"] = to_property_value(format_expression(buffer.offset))
    return properties


def _build_loop_properties(loop: IRNode) -> Properties:
    start, step = loop.find_operand("min"), loop.find_operand("step")
    lower = 0 if start is None else get_integer_value(start)
    extent = get_integer_value(loop.find_operand("extent"))
    upper = None if lower is None or extent is None else lower + extent
    bounds = {"lower": lower, "upper": upper, "step": 1 if step is None else get_integer_value(step)}
    properties: Properties = {name: ["?" if bound is None else str(bound)] for name, bound in bounds.items()}
    properties["kind"] = (loop.attributes or {})["kind"]
    if extent is not None and abs(extent) < 2**63:
        properties["extent"] = extent
    return properties


def _format_expressions(expressions: Sequence[Expr]) -> list[str]:
    return [str(to_property_value(format_expression(expression))) for expression in expressions]
