"""Extract the shape, element type, size and memory space from the text of a type."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from explorer.loader.property_values import to_property_value
from explorer.loader.readers.mlir.attributes import parse_attribute
from explorer.loader.readers.mlir.tokens import get_source_text, get_token, split_tokens, tokenize_text
from explorer.loader.records import Properties

SCALAR_TYPE = re.compile(r"[su]?i\d+|index|(?:b|t)?f\d+\w*|none")
_DIMENSIONS = re.compile(r"(?:\s*(?:\d+|\?|\*|\[\d+\])\s*x)*\s*")
_BIT_WIDTH = re.compile(r"(?:[su]?i|[bt]?f)(\d{1,8})\w*")
_COMPLEX_TYPE = re.compile(r"complex<\s*(\w+)\s*>")
_INDEX_BITS = 64
_MAX_SCALAR_ALIGNMENT_BYTES = 16
_BUILTIN_SHAPED_TYPES = ("tensor", "memref", "vector")
_LAYOUT_PREFIXES = ("affine_map", "strided", "offset")


class ShapedType(NamedTuple):
    """The components of `name<dimensions element_type, parameters…>`. `dimensions` is text such as `4x?x`."""

    name: str
    dimensions: str
    element_type: str
    parameters: list[str]

    def replace_element_type(self, element_type: str) -> str:
        """Return the text of this type with another `element_type`."""
        return f"{self.name}<{', '.join([self.dimensions + element_type, *self.parameters])}>"


def parse_shaped_type(type_text: str) -> ShapedType | None:
    """Return the components of a builtin shaped type or a dialect type with dimensions, and otherwise None."""
    tokens = tokenize_text(type_text)
    if len(tokens) != 2 or not tokens[1].is_group("<") or not tokens[1].items:
        return None
    name, (first, *parameters) = tokens[0].text, map(get_source_text, split_tokens(tokens[1].items))
    if first.startswith("[") and first.endswith("]") and len(parameters) == 1:  # As in `!torch.vtensor<[2,?],f32>`.
        return ShapedType(name, "".join(f"{size}x" for size in re.findall(r"[\d?]+", first)), parameters[0], [])
    dimensions = _DIMENSIONS.match(first)
    assert dimensions
    if not dimensions[0] and name not in _BUILTIN_SHAPED_TYPES:
        return None
    return ShapedType(name, dimensions[0], first[dimensions.end() :], parameters)


@lru_cache(maxsize=2**14)
def compute_type_properties(type_text: str) -> Properties:
    """Return those of `shape`, `dtype`, `bytes` and `space` that the type determines.

    `bytes` includes padding, and assumes a 64-bit target. The result is cached and must not be modified.
    """
    if SCALAR_TYPE.fullmatch(type_text) or type_text.startswith("complex<"):
        byte_count = _compute_allocation_size(type_text)
        return {"dtype": type_text} if byte_count is None else {"dtype": type_text, "bytes": byte_count}
    if not (shaped_type := parse_shaped_type(type_text)):
        return {}
    properties: Properties = {"dtype": to_property_value(shaped_type.element_type)}
    if (shape := _parse_shape(shaped_type)) is not None:
        properties["shape"] = to_property_value(shape)
        byte_count = None if -1 in shape else _compute_shaped_size(shaped_type, shape)
        if byte_count is not None and byte_count < 2**63:
            properties["bytes"] = byte_count
    if space := _find_memory_space(shaped_type):
        properties["space"] = to_property_value(space)
    return properties


def _parse_shape(shaped_type: ShapedType) -> list[int] | None:
    """Return the sizes, with -1 for a dynamic or scalable one, or None if the type is unranked."""
    if "*" in shaped_type.dimensions:
        return None
    sizes = [size.strip() for size in shaped_type.dimensions.split("x")[:-1]]
    return [int(size) if size.isdecimal() and len(size) < 20 else -1 for size in sizes]


def _compute_shaped_size(shaped_type: ShapedType, shape: list[int]) -> int | None:
    """Return the size in bytes of all elements, or None if the element type has no known size."""
    element_bits = _parse_bit_width(shaped_type.element_type)
    # Only a memref's elements are addressable. Other types pack sub-byte elements, except for booleans.
    if shaped_type.name != "memref" and element_bits is not None and 1 < element_bits < 8:
        return (math.prod(shape) * element_bits + 7) // 8
    element_bytes = _compute_allocation_size(shaped_type.element_type)
    return None if element_bytes is None else math.prod(shape) * element_bytes


def _compute_allocation_size(type_text: str) -> int | None:
    """Return the stride in bytes of an LLVM array of a scalar, complex or vector type."""
    if match := _COMPLEX_TYPE.fullmatch(type_text):
        part_bytes = _compute_allocation_size(match[1])
        return None if part_bytes is None else 2 * part_bytes
    if (bit_count := _parse_bit_width(type_text)) is not None:
        alignment = min(_round_to_power_of_two_bytes(bit_count), _MAX_SCALAR_ALIGNMENT_BYTES)
        return math.ceil(bit_count / (8 * alignment)) * alignment
    if not type_text.startswith("vector<") or not (vector := parse_shaped_type(type_text)):
        return None
    shape, element_bits = _parse_shape(vector), _parse_bit_width(vector.element_type)
    if shape is None or -1 in shape or element_bits is None:
        return None
    # An n-D vector is an array of 1-D vectors, each of which is bit-packed and then padded.
    return math.prod(shape[:-1]) * _round_to_power_of_two_bytes(math.prod(shape[-1:]) * element_bits)


def _parse_bit_width(type_text: str) -> int | None:
    if type_text == "index":
        return _INDEX_BITS
    return int(match[1]) if (match := _BIT_WIDTH.fullmatch(type_text)) else None


def _round_to_power_of_two_bytes(bit_count: int) -> int:
    return 1 << (max(bit_count - 1, 0) // 8).bit_length()


def _find_memory_space(shaped_type: ShapedType) -> str | None:
    if shaped_type.name == "memref":
        candidates = [text for text in shaped_type.parameters[-1:] if not text.startswith(_LAYOUT_PREFIXES)]
    else:
        candidates = [text for text in shaped_type.parameters if text.startswith("#") and text.endswith("_memory")]
    if not candidates:
        return None
    tokens = tokenize_text(candidates[0])
    if get_token(tokens, 0).text.endswith("_memory"):
        return candidates[0].rpartition(".")[2]
    return str(parse_attribute(tokens))
