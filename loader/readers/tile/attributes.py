"""Decoding of an op's positional `attr` array into named attributes.

The JSON does not tag the layout, so a layout is accepted only if the opcode allows it and it consumes the entire array.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from explorer.loader.readers.tile.format import get_memory_space_name
from explorer.loader.readers.tile.scalars import format_scalar

AttributeValues = dict[str, Any]
_Item = TypeVar("_Item")
_SPECIFIED_IMMEDIATE, _PARAMETER_IMMEDIATE = 1, 2


class _AttrCursor:
    """A cursor over an `attr` array. Each method raises ValueError if the next items do not have the expected type."""

    def __init__(self, items: list[Any]) -> None:
        self.remaining = items[::-1]

    def read_integer(self) -> int:
        if not self.remaining or type(item := self.remaining.pop()) is not int:
            raise ValueError
        return item

    def read_offset(self) -> int:
        """Read a signed 64-bit integer, which may have been serialized as unsigned."""
        offset = self.read_integer()
        if not -(2**63) <= offset < 2**64:
            raise ValueError
        return offset - 2**64 if offset >= 2**63 else offset

    def read_memory_space(self) -> str | None:
        return get_memory_space_name(self.read_integer())

    def read_scalar(self) -> str:
        item = self.remaining.pop() if self.remaining else None
        if type(item) is not list or not all(type(token) in (int, str) for token in item):
            raise ValueError
        return format_scalar(tuple(item))

    def read_immediate(self) -> str:
        kind = self.read_integer()
        if kind not in (_SPECIFIED_IMMEDIATE, _PARAMETER_IMMEDIATE):
            raise ValueError
        return self.read_scalar() if kind == _SPECIFIED_IMMEDIATE else f"param{self.read_integer()}"

    def read_list(self, read_item: Callable[[], _Item], count: int | None = None) -> list[_Item]:
        """Read `count` items. If `count` is None, the list is prefixed with its length."""
        count = self.read_integer() if count is None else count
        if count < 0:
            raise ValueError
        return [read_item() for _ in range(count)]


def _decode_window(cursor: _AttrCursor, space_key: str) -> AttributeValues:
    return {
        space_key: cursor.read_memory_space(),
        "offset": cursor.read_list(cursor.read_offset),
        "dyn_offset": cursor.read_list(cursor.read_scalar),
        "valid_shape": cursor.read_list(cursor.read_scalar),
    }


def _decode_copy(cursor: _AttrCursor) -> AttributeValues:
    is_out, memory_space, rank = cursor.read_integer(), cursor.read_memory_space(), cursor.read_integer()
    if is_out not in (0, 1):
        raise ValueError
    return {
        "is_out": bool(is_out),
        "from_space" if is_out else "to_space": memory_space,
        **{name: cursor.read_list(cursor.read_immediate, rank) for name in ("dyn_offset", "shape", "raw_shape")},
        "valid_shape": cursor.read_list(cursor.read_immediate),
    }


def _decode_convert(cursor: _AttrCursor) -> AttributeValues:
    return {"from_space": cursor.read_memory_space(), "to_space": cursor.read_memory_space()}


def _decode_call(cursor: _AttrCursor) -> AttributeValues:
    return {
        "hash": str(cursor.read_integer()),
        "arguments": cursor.read_list(lambda: ", ".join(cursor.read_list(cursor.read_scalar))),
        "scalars": cursor.read_list(cursor.read_scalar),
    }


_DECODERS_BY_LAYOUT: dict[str, Callable[[_AttrCursor], AttributeValues]] = {
    "view": lambda cursor: _decode_window(cursor, "to_space"),
    "assemble": lambda cursor: _decode_window(cursor, "from_space"),
    "copy": _decode_copy,
    "convert": _decode_convert,
    "call": _decode_call,
}
_LAYOUTS_BY_OPCODE = {
    **dict.fromkeys(("VIEW", "SLICE"), "view"),
    **dict.fromkeys(("ASSEMBLE", "CONTRACT", "ATOMIC_RMW"), "assemble"),
    "CONVERT": "convert",
    "CALL": "call",
}


def decode_attr(opcode: str, attr: object) -> tuple[str, AttributeValues] | None:
    """Return the layout name and the attributes of `attr`, or None if no layout matches.

    An unknown memory space is None. Copy opcodes are an open set, so the copy layout is tried for every opcode.
    """
    if not isinstance(attr, list):
        return None
    for layout in (_LAYOUTS_BY_OPCODE.get(opcode, "copy"), "copy"):
        cursor = _AttrCursor(attr)
        try:
            attributes = _DECODERS_BY_LAYOUT[layout](cursor)
        except ValueError:
            continue
        if not cursor.remaining:
            return layout, attributes
    return None
