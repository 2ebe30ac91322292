"""The constant byte offsets and ranges that follow from MLIR types and index operands."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from explorer.loader.dependence.model import ByteRange
from explorer.loader.readers.mlir.shapes import parse_shaped_type
from explorer.loader.readers.mlir.tokens import get_source_text, split_tokens, tokenize_text

_MAX_RANGES = 16
_SCALAR = re.compile(r"(?:[su]?i|b?f)(8|16|32|64)")
_STRIDED = re.compile(r"strided<\[([^\]]*)\](?:\s*,\s*offset\s*:\s*(\S+?))?\s*>")
_INTEGER = re.compile(r"-?\d{1,18}")
_ARRAY = re.compile(r"(?:!llvm\.)?array<(\d{1,18}) x (.*)>")
_VECTOR = re.compile(r"vector<(\d{1,9})x(\w+)>")
_WORD_BYTES = 8


class MemRefLayout(NamedTuple):
    """The static layout of a memref. `offset` and `strides` are in elements, and a dynamic size is None."""

    shape: tuple[int | None, ...]
    strides: tuple[int, ...]
    offset: int
    element_bytes: int

    def locate_element(self, indices: Sequence[int]) -> list[ByteRange]:
        start = self.offset + sum(index * stride for index, stride in zip(indices, self.strides, strict=True))
        return [(start * self.element_bytes, (start + 1) * self.element_bytes)]

    def locate_elements(self) -> tuple[list[ByteRange], bool] | None:
        """Return ranges that contain all elements, and whether they contain nothing else. None if a size is dynamic."""
        dimensions = sorted(
            (stride, size or 0) for stride, size in zip(self.strides, self.shape, strict=True) if size != 1
        )
        if any(stride <= 0 or size <= 0 for stride, size in dimensions):
            return None
        run_length = 1
        while dimensions and dimensions[0][0] == run_length:
            run_length *= dimensions.pop(0)[1]
        is_exact = math.prod(size for _, size in dimensions) <= _MAX_RANGES
        if not is_exact:
            run_length, dimensions = run_length + sum(stride * (size - 1) for stride, size in dimensions), []
        steps = product(*(range(0, stride * size, stride) for stride, size in dimensions))
        starts = sorted(self.offset + sum(offsets) for offsets in steps)
        return [(start * self.element_bytes, (start + run_length) * self.element_bytes) for start in starts], is_exact


def parse_integer(text: str) -> int | None:
    return int(text) if _INTEGER.fullmatch(text.strip()) else None


@lru_cache(maxsize=2**12)
def parse_memref_layout(type_text: str) -> MemRefLayout | None:
    """Return the layout of a ranked memref whose offset and strides are static, and otherwise None."""
    if not (shaped := parse_shaped_type(type_text)) or shaped.name != "memref" or "*" in shaped.dimensions:
        return None
    shape = tuple(map(parse_integer, shaped.dimensions.split("x")[:-1]))
    layout = next((text for text in shaped.parameters if text.startswith(("strided", "affine_map", "offset"))), None)
    strides: list[int | None]
    if layout is None:
        inner_sizes = [shape[axis + 1 :] for axis in range(len(shape))]
        strides = [None if None in sizes else math.prod(size or 0 for size in sizes) for sizes in inner_sizes]
        offset: int | None = 0
    elif match := _STRIDED.fullmatch(layout):
        strides = [parse_integer(stride) for stride in match[1].split(",") if stride.strip()]
        offset = parse_integer(match[2] or "0")
    else:
        return None
    static_strides = tuple(stride for stride in strides if stride is not None)
    if offset is None or len(static_strides) != len(shape):
        return None
    # Views that keep the base pointer also keep the element type, so any size is consistent for an unknown one.
    return MemRefLayout(shape, static_strides, offset, compute_store_size(shaped.element_type) or 1)


@lru_cache(maxsize=2**12)
def compute_store_size(type_text: str) -> int | None:
    """Return the size in bytes of a type that has it on every target, or of a pointer or index on a 64-bit one."""
    if match := _SCALAR.fullmatch(type_text):
        return int(match[1]) // 8
    if type_text == "index" or type_text.removeprefix("!llvm.") == "ptr":
        return _WORD_BYTES
    if (match := _ARRAY.fullmatch(type_text) or _VECTOR.fullmatch(type_text)) and (
        size := compute_store_size(match[2])
    ):
        count = int(match[1])
        return count * size if "array" in type_text or count & (count - 1) == 0 else None
    return None


def compute_element_offset(element_type: str, indices: Sequence[int | None]) -> int | None:
    """Return the byte offset of LLVM's `getelementptr`, or None unless it is the same on every target."""
    offset, current_type = 0, element_type
    for depth, index in enumerate(indices):
        if index is None:
            return None
        if not any(indices[depth:]) and None not in indices[depth:]:
            break
        if depth and (fields := _parse_struct_fields(current_type)):
            # Fields of one size need no padding.
            sizes = {compute_store_size(field) for field in fields[: index + 1]}
            if not 0 <= index < len(fields) or (index and (len(sizes) > 1 or None in sizes)):
                return None
            offset, current_type = offset + index * (sizes.pop() or 0), fields[index]
            continue
        if depth:
            if not (match := _ARRAY.fullmatch(current_type)):
                return None
            current_type = match[2]
        if index and (size := compute_store_size(current_type)) is None:
            return None
        offset += index * (size or 0) if index else 0
    return offset


def _parse_struct_fields(type_text: str) -> list[str] | None:
    tokens = tokenize_text(type_text)
    if len(tokens) != 2 or not tokens[0].text.endswith("struct") or not tokens[1].items:
        return None
    body = tokens[1].items[-1]
    return [get_source_text(field) for field in split_tokens(body.items)] if body.is_group("(") else None
