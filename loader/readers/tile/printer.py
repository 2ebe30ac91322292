"""The single-line textual form of ops and types, which `show` prints."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from explorer.loader.property_values import truncate_text

_MAX_VALUE_CHARS = 120
_MAX_LINE_CHARS = 1000
_UNSERIALIZED_VALUE = "Unsupported type"  # PyPTO's placeholder for a value that it cannot dump.
# Attributes that duplicate the types, are too long for one line, or are compiler bookkeeping.
_OMITTED_ATTRIBUTES = frozenset(
    ("is_out", "from_space", "to_space", "shape", "raw_shape", "hash", "arguments", "scalars", "last_use", "IS_CUBE")
) | {"GmTensorParamIdxInCallFunc", "sync_core_type", "sync_tri_core_type", "sync_gm_buf_id"}


def format_type(shape: Sequence[int], dtype: str) -> str:
    """Format a tensor type, such as `64x?xINT8`."""
    return truncate_text("x".join([*("?" if size == -1 else str(size) for size in shape), dtype]))


def format_attributes(attributes: Mapping[str, Any]) -> str:
    """Format ` {name=value, …}`, or return "" if no attribute is printed.

    Disabled options are omitted, and `dyn_offset` takes precedence over `offset`.
    """
    has_dynamic_offset = bool(attributes.get("dyn_offset"))
    entries = [
        f"{_format_attribute_name(name)}={_format_attribute_value(value)}"
        for name, value in attributes.items()
        if name not in _OMITTED_ATTRIBUTES
        and not (name == "offset" and has_dynamic_offset)
        and _is_significant(name, value)
    ]
    return f" {{{', '.join(entries)}}}" if entries else ""


def format_op(magic: int, outputs: Sequence[int], mnemonic: str, inputs: Sequence[int], suffix: str) -> str:
    """Format `#magic %outputs = mnemonic %inputs`, followed by `suffix`."""
    results = f"{_format_tensor_names(outputs)} = " if outputs else ""
    operands = f" {_format_tensor_names(inputs)}" if inputs else ""
    return truncate_text(f"#{magic} {results}{mnemonic}{operands}{suffix}", _MAX_LINE_CHARS)


def _format_tensor_names(magics: Iterable[int]) -> str:
    return ", ".join([f"%{magic}" for magic in magics])


def _is_significant(name: str, value: object) -> bool:
    if value is False or value in (None, [], _UNSERIALIZED_VALUE):
        return False
    # Zero is significant for an operand, such as AXIS or SCALAR, and for a pipe or event id.
    return value != 0 or name.removeprefix("op_attr_").isupper() or name.startswith("sync_")


def _format_attribute_name(name: str) -> str:
    return "offset" if name == "dyn_offset" else name.removeprefix("op_attr_").removeprefix("sync_")


def _format_attribute_value(value: object) -> str:
    if isinstance(value, list):
        return truncate_text(f"[{', '.join(map(str, value))}]", _MAX_VALUE_CHARS)
    return "true" if value is True else truncate_text(str(value), _MAX_VALUE_CHARS)
