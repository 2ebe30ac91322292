"""Constant folding of the `arith` ops with which a pipelined loop computes its slot indices."""

import operator
from collections.abc import Callable, Sequence
from functools import partial

Folder = Callable[[Sequence[object]], object]

# A slot index is small, so overflow is ignored. Ops that depend on signedness need non-negative operands.
_ANY_SIGN: dict[str, Callable[..., int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "minsi": min,
    "maxsi": max,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "index_cast": int,
    "eq": operator.eq,
    "ne": operator.ne,
    "slt": operator.lt,
    "sle": operator.le,
    "sgt": operator.gt,
    "sge": operator.ge,
}
_NON_NEGATIVE: dict[str, Callable[..., int]] = {
    "remsi": operator.mod,
    "remui": operator.mod,
    "divsi": operator.floordiv,
    "divui": operator.floordiv,
    "ult": operator.lt,
    "ule": operator.le,
    "ugt": operator.gt,
    "uge": operator.ge,
    "extui": int,
}
_MAX_MAGNITUDE = 2**31


def find_folder(op_name: str, predicate: object) -> Folder | None:
    """Return the function that folds the op. It returns None unless the operands that it needs are integers."""
    dialect, _, name = op_name.partition(".")
    key = str(predicate) if name == "cmpi" else name
    if dialect != "arith":
        return None
    if name == "select":
        return _fold_select
    return partial(_fold_arithmetic, key) if key in _ANY_SIGN or key in _NON_NEGATIVE else None


def _fold_select(operands: Sequence[object]) -> object:
    return operands[1 if operands[0] else 2] if len(operands) == 3 and type(operands[0]) is int else None


def _fold_arithmetic(key: str, operands: Sequence[object]) -> int | None:
    integers = [operand for operand in operands if type(operand) is int]
    if len(integers) < len(operands) or (key in _NON_NEGATIVE and min(integers) < 0):
        return None
    try:
        result = int((_ANY_SIGN.get(key) or _NON_NEGATIVE[key])(*integers))
    except (ZeroDivisionError, TypeError):  # The IR is not verified, so an op may have any number of operands.
        return None
    return result if abs(result) < _MAX_MAGNITUDE else None
