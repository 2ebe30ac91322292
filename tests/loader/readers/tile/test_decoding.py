"""Decoding of symbolic scalars and `attr` arrays."""

import pytest

from explorer.loader.readers.tile.attributes import decode_attr
from explorer.loader.readers.tile.scalars import format_scalar

A, B, C = (1, "a"), (1, "b"), (1, "c")


@pytest.mark.parametrize(
    ("scalar", "expected"),
    [
        ((2, 5, 1, "i", 0, 32), "i * 32"),
        ((0, 2**64 - 2), "-2"),
        ((0, 2**63 - 1), str(2**63 - 1)),
        ((2, 5, 2, 3, *A, *B, *C), "(a + b) * c"),
        ((2, 4, 2, 4, *A, *B, *C), "a - b - c"),
        ((2, 4, *A, 2, 4, *B, *C), "a - (b - c)"),
        ((2, 8, 2, 10, *A, *B, *C), "(a < b) == c"),
        ((2, 1, 2, 1, *A), "-(-a)"),
        ((2, 2, 2, 13, *A, *B), "!(a >= b)"),
        ((2, 15, *A, *B), "max(a, b)"),
        ((2, 17, 3, *A, *B, *C), "min(a, b, c)"),
        ((2, 16, 3, 1, "f", *A, 0, 0), "f(a, 0)"),
        ((2, 19, *A, 2, 20, *B, *C), "a && (b || c)"),
    ],
)
def test_scalar_is_formatted_as_infix_expression(scalar, expected):
    assert format_scalar(scalar) == expected


@pytest.mark.parametrize(
    "scalar", [(), (0,), (1, 5), (2, 19, *A, *B, *C), (2, 99, 1, *A), (2, 17, 10**18, *A), (2, 1) * 500 + A]
)
def test_invalid_scalar_is_formatted_as_list(scalar):
    assert format_scalar(scalar) == str(list(scalar))


WINDOW_ATTR = [4, 2, 0, 64, 0, 2, [0, 64], [1, "n"]]
WINDOW_VALUES = {"offset": [0, 64], "dyn_offset": [], "valid_shape": ["64", "n"]}
COPY_ATTR = [1, 0, 1, 1, [1, "i"], 2, 4, 1, [0, 8], 0]
COPY_VALUES = {"dyn_offset": ["i"], "shape": ["param4"], "raw_shape": ["8"], "valid_shape": []}


@pytest.mark.parametrize(
    ("opcode", "attr", "expected"),
    [
        ("ASSEMBLE", WINDOW_ATTR, ("assemble", {"from_space": "L0C", **WINDOW_VALUES})),
        ("CONTRACT", WINDOW_ATTR, ("assemble", {"from_space": "L0C", **WINDOW_VALUES})),
        ("SLICE", [23, *WINDOW_ATTR[1:]], ("view", {"to_space": None, **WINDOW_VALUES})),
        ("SOME_NEW_COPY", COPY_ATTR, ("copy", {"is_out": True, "from_space": "UB", **COPY_VALUES})),
        ("CONVERT", [1, 40], ("convert", {"from_space": "L1", "to_space": "MEM_40"})),
        (
            "CALL",
            [2**64 - 1, 1, 2, [0, 1], [1, "i"], 1, [0, 7]],
            ("call", {"hash": str(2**64 - 1), "arguments": ["1, i"], "scalars": ["7"]}),
        ),
        ("VIEW", WINDOW_ATTR[:-1], None),
        ("VIEW", [*WINDOW_ATTR, 0], None),
        ("VIEW", [0, 10**18], None),
        ("VIEW", {"offset": 0}, None),
        ("COPY_IN", [0, 0, 1, 0, 0, 0, 0], None),
        ("SOME_NEW_OP", WINDOW_ATTR, None),
    ],
)
def test_attr_decoding_requires_exact_layout_match(opcode, attr, expected):
    assert decode_attr(opcode, attr) == expected
