"""Formatting of symbolic scalars, which PyPTO serializes as flat arrays in prefix order, as infix expressions."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from explorer.loader.property_values import truncate_text
from explorer.loader.readers.tile.format import ScalarArray

_CONSTANT_TAG, _SYMBOL_TAG, _OPERATION_TAG = 0, 1, 2
_COMPARISON_PRECEDENCE, _ATOM_PRECEDENCE = 3, 7
_UNARY_OPERATORS = {0: "+", 1: "-", 2: "!"}
# The symbol and the precedence, by opcode.
_BINARY_OPERATORS = {
    3: ("+", 4),
    4: ("-", 4),
    5: ("*", 5),
    6: ("/", 5),
    7: ("%", 5),
    19: ("&&", 2),
    20: ("||", 1),
    **{opcode: (symbol, _COMPARISON_PRECEDENCE) for opcode, symbol in enumerate(("==", "!=", "<", "<=", ">", ">="), 8)},
}
_BINARY_FUNCTIONS = {14: "min", 15: "max"}
_VARIADIC_FUNCTIONS = {17: "min", 18: "max"}
_CALL_OPCODE = 16
_MAX_EXPRESSION_DEPTH = 300


@lru_cache(maxsize=2**14)
def format_scalar(scalar: ScalarArray) -> str:
    """Format `scalar` as an expression: `(2, 5, 1, "i", 0, 32)` is `i * 32`. An invalid array is printed as a list."""
    tokens = iter(scalar)
    try:
        text, _ = _format_expression(tokens, 0)
    except ValueError:
        return truncate_text(str(list(scalar)))
    return truncate_text(text if next(tokens, None) is None else str(list(scalar)))


def format_scalars(scalars: Sequence[ScalarArray]) -> list[str]:
    return [format_scalar(scalar) for scalar in scalars]


def _format_expression(tokens: Iterator[int | str], depth: int) -> tuple[str, int]:
    """Consume one expression from `tokens`, and return its text and precedence. Raise ValueError if it is invalid."""
    tag, value = next(tokens, None), next(tokens, None)
    if tag == _SYMBOL_TAG and isinstance(value, str):
        return value, _ATOM_PRECEDENCE
    if not isinstance(value, int) or tag not in (_CONSTANT_TAG, _OPERATION_TAG) or depth > _MAX_EXPRESSION_DEPTH:
        raise ValueError
    if tag == _CONSTANT_TAG:
        return str(value - 2**64 if value >= 2**63 else value), _ATOM_PRECEDENCE

    def format_operand(min_precedence: int = 0) -> str:
        text, operand_precedence = _format_expression(tokens, depth + 1)
        return text if operand_precedence >= min_precedence else f"({text})"

    opcode = value
    if opcode in _UNARY_OPERATORS:
        return _UNARY_OPERATORS[opcode] + format_operand(_ATOM_PRECEDENCE), _ATOM_PRECEDENCE - 1
    if opcode in _BINARY_OPERATORS:
        symbol, precedence = _BINARY_OPERATORS[opcode]
        # Comparisons are non-associative, and the other operators are left-associative.
        left = format_operand(precedence + 1 if precedence == _COMPARISON_PRECEDENCE else precedence)
        right = format_operand(precedence + 1)
        return f"{left} {symbol} {right}", precedence
    operand_count = 2 if opcode in _BINARY_FUNCTIONS else next(tokens, None)
    if not isinstance(operand_count, int) or operand_count < 1:
        raise ValueError
    operands = [format_operand() for _ in range(operand_count)]
    name = (
        operands.pop(0) if opcode == _CALL_OPCODE else _BINARY_FUNCTIONS.get(opcode) or _VARIADIC_FUNCTIONS.get(opcode)
    )
    if name is None:
        raise ValueError
    return f"{name}({', '.join(operands)})", _ATOM_PRECEDENCE
