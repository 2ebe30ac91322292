"""Which operands a described MLIR op reads, writes and frees, and which of their bytes."""

import re
from collections.abc import Callable, Sequence

from explorer.loader.dependence.model import UNBOUNDED, Access, AccessMode
from explorer.loader.dependence.unit_index import MISSING_OPERAND, UnitIndex
from explorer.loader.dialects.op_semantics import OperandSelector, OpSemantics
from explorer.loader.readers.mlir.addresses import (
    compute_element_offset,
    compute_store_size,
    parse_integer,
    parse_memref_layout,
)

_VALUE = r"%[\w$.-]+(?:#\d+)?"
VALUE_NAME = re.compile(_VALUE)
_SUBSCRIPT = re.compile(rf"{_VALUE}\s*\[([^\]]*)\]")
_OUTS_CLAUSE = re.compile(r"\b(?:outs\s*\(([^:]*):|into\s+(%\S+))")
_BINDING = re.compile(rf"(?:\b(ro|wo|rw)\s+)?{_VALUE}\[{_VALUE} for {_VALUE}\]")
_BINDING_MODES = {"ro": [AccessMode.READ], "wo": [AccessMode.WRITE], "rw": [AccessMode.READ, AccessMode.WRITE]}
_DYNAMIC_INDEX = -(2**31)  # In `rawConstantIndices`.
_ALL: Sequence[OperandSelector] = ("all",)
_WHOLE_OBJECT = [(-UNBOUNDED, UNBOUNDED)]


class AccessLocator:
    """Reads constant operands, types and subscripts from a unit's nodes. `get_type` returns a value's type."""

    def __init__(self, index: UnitIndex, get_type: Callable[[int], str | None]) -> None:
        self._index, self._get_type = index, get_type

    def locate_accesses(
        self, op: int, semantics: OpSemantics, effects: Sequence[str], pointers: Sequence[int]
    ) -> list[Access]:
        """Return the accesses of `op`. `pointers` are the numbers of its operands that may be memory."""
        operands = self._index.operands.get(op, [])
        # If the unit was stored with dialect data that is not available now, only `effects` is known.
        writes = semantics.writes or (_ALL if "write" in effects and semantics.effects is None else ())
        selections = {
            AccessMode.READ: _ALL if semantics.reads is None else semantics.reads,
            AccessMode.WRITE: writes,
            AccessMode.FREE: _ALL if semantics.frees is None else semantics.frees,
        }
        accesses = [
            Access(mode, operands[number], number)
            for mode, selectors in selections.items()
            if mode in effects
            for number in self._select_operands(op, selectors, pointers)
        ]
        if semantics.access == "ranges":
            return self._locate_bindings(op, accesses)
        arguments = self._list_element_arguments(op)
        for access in accesses:
            if access.mode is AccessMode.READ and access.operand is not None:
                is_paired = len(arguments) == len(operands)
                access.receivers = [arguments[access.operand]] if is_paired else [op, *arguments] if arguments else ()
            if semantics.access and access.mode is not AccessMode.FREE:
                is_exact = self._locate_access(op, semantics.access, access)
                access.overwrites = is_exact and semantics.overwrites and access.mode is AccessMode.WRITE
        return accesses

    def locate_global_accesses(self, buffer: int, effects: Sequence[str]) -> list[Access]:
        """Return the accesses of an op that loads or stores a whole global by name."""
        modes = [mode for mode in (AccessMode.READ, AccessMode.WRITE) if mode in effects]
        return [Access(mode, buffer, None, _WHOLE_OBJECT, overwrites=modes == [AccessMode.WRITE]) for mode in modes]

    def compute_view_offset(self, op: int, semantics: OpSemantics) -> int | None:
        """Return the distance in bytes from the op's source pointer to its result."""
        if semantics.offset == "none":
            return 0
        index = self._index
        dynamic = iter(index.operands.get(op, [])[1:])
        if isinstance(raw_indices := index.get_property(op, "attr_rawConstantIndices"), list):
            literals = [None if raw == _DYNAMIC_INDEX else raw for raw in raw_indices]
            element_type = index.get_property(op, "attr_elem_type")
        elif (subscripts := self._parse_subscripts(op)) and " -> " in (text := index.get_property(op, "text")):
            literals = [parse_integer(subscript) for subscript in subscripts]
            element_type = text.partition(" -> ")[2].partition(", ")[2]
        else:
            return None
        indices = [self._get_constant(next(dynamic, MISSING_OPERAND)) if value is None else value for value in literals]
        return compute_element_offset(element_type, indices) if isinstance(element_type, str) else None

    def compute_object_size(self, value: int) -> int | None:
        layout = parse_memref_layout(self._get_type(value) or "")
        located = layout and layout.locate_elements()
        return located[0][-1][1] if located else None

    def find_attribute_text(self, op: int, name: str) -> str | None:
        """Return the value of an attribute, which custom syntax may print as `name(value)`."""
        if (value := self._index.get_property(op, f"attr_{name}")) is not None:
            return str(value)
        match = re.search(rf"\b{re.escape(name)}\(([^()]*)\)", self._index.get_property(op, "text"))
        return match[1] if match else None

    def _select_operands(self, op: int, selectors: Sequence[OperandSelector], pointers: Sequence[int]) -> list[int]:
        operands, numbers = self._index.operands.get(op, []), list[int]()
        for selector in selectors:
            if isinstance(selector, int):
                numbers += [selector % len(operands)] if -len(operands) <= selector < len(operands) else []
            elif selector == "all":
                numbers += pointers
            else:
                outs = self._find_outs(op, len(operands))
                numbers += [number for number in pointers if outs is None or (number in outs) == (selector == "outs")]
        return [number for number in dict.fromkeys(numbers) if number in pointers]

    def _find_outs(self, op: int, operand_count: int) -> Sequence[int] | None:
        """Return the numbers of the destination operands, or None if the op's text does not determine them."""
        index, numbers = self._index, range(operand_count)
        text, sizes = index.get_property(op, "text"), index.get_property(op, "attr_operandSegmentSizes")
        if match := _OUTS_CLAUSE.search(text):
            start = self._count_operands(op, text[: match.start()])
            return numbers[start : start + len(VALUE_NAME.findall(match[0]))]
        if isinstance(sizes, list) and len(sizes) >= 2 and all(type(size) is int for size in sizes):
            return numbers[sizes[0] : sizes[0] + sizes[1]]
        if yields := [
            ops[-1] for block in index.list_children(op, "Block") if (ops := index.list_children(block, "Op"))
        ]:
            return numbers[-max(len(index.operands.get(yields[-1], ())), 1) :]
        return numbers[-1:] if operand_count <= 2 else None

    def _count_operands(self, op: int, text_prefix: str) -> int:
        has_results = self._index.get_property(op, "results") is not None
        return len(VALUE_NAME.findall(text_prefix.partition("=")[2] if has_results else text_prefix))

    def _list_element_arguments(self, op: int) -> list[int]:
        blocks = self._index.list_children(op, "Block") if op in self._index.children else []
        return self._index.list_children(blocks[0], "Argument") if blocks else []

    def _locate_bindings(self, op: int, defaults: list[Access]) -> list[Access]:
        """Refine `defaults` by the `ro %resource[%offset for %length]` clauses of the op's text."""
        operands, text = self._index.operands.get(op, []), self._index.get_property(op, "text")
        accesses = []
        for match in _BINDING.finditer(text):
            number = self._count_operands(op, text[: match.start()])
            if number + 2 >= len(operands):
                return defaults
            start, length = map(self._get_constant, operands[number + 1 : number + 3])
            ranges = None if start is None or length is None else [(start, start + length)]
            modes = (
                _BINDING_MODES[match[1]] if match[1] else [other.mode for other in defaults if other.operand == number]
            )
            accesses += [Access(mode, operands[number], number, ranges) for mode in modes]
            defaults = [access for access in defaults if access.operand != number]
        return accesses + defaults

    def _locate_access(self, op: int, kind: str, access: Access) -> bool:
        """Set the ranges and the address of `access`. Return whether the op touches all of that and nothing else."""
        operands, type_text = self._index.operands[op], self._get_type(access.pointer) or ""
        layout = parse_memref_layout(type_text)
        if kind == "pointee":
            values = self._index.list_results(op) or [value for value in operands if value != access.pointer]
            if not values or values[0] == MISSING_OPERAND or not (value_type := self._get_type(values[0])):
                return False
            size = compute_store_size(value_type)
            access.ranges, access.address = [(0, size)] if size else None, (access.pointer, value_type)
        elif kind == "element":
            indices = operands[(access.operand or 0) + 1 :]
            subscripts = self._parse_subscripts(op)
            expression = self._index.get_property(op, "attr_map") if subscripts is None else ",".join(subscripts)
            access.address = access.pointer, tuple(indices), VALUE_NAME.sub("%", expression or "")
            remaining_indices = iter(indices)
            constants = [
                self._get_constant(next(remaining_indices, MISSING_OPERAND))
                if VALUE_NAME.fullmatch(text)
                else parse_integer(text)
                for text in (["%index"] * len(indices) if subscripts is None and not expression else subscripts or ())
            ]
            known = [constant for constant in constants if constant is not None]
            if layout and len(known) == len(constants) == len(layout.shape):
                access.ranges = layout.locate_element(known)
            elif layout and (located := layout.locate_elements()):
                access.ranges, access.is_partial = located[0], True
        elif located := layout and layout.locate_elements():
            access.ranges, is_exact = located
            access.is_partial, access.address = not is_exact, (access.pointer, None)
        else:
            access.address = access.pointer, None
            if "allocate" in (self._index.get_property(access.pointer, "effects") or ()):
                access.ranges = _WHOLE_OBJECT
        return True

    def _parse_subscripts(self, op: int) -> list[str] | None:
        """Return the comma-separated items in the first `%value[…]` of custom syntax."""
        if not (match := _SUBSCRIPT.search(self._index.get_property(op, "text"))):
            return None
        return [item.strip() for item in match[1].split(",") if item.strip()]

    def _get_constant(self, value: int) -> int | None:
        if value == MISSING_OPERAND or not self._index.is_constant(value):
            return None
        constant = self._index.get_property(value, "attr_value")
        return constant if type(constant) is int else None
