"""The type promotion and constant folding that TVM applies while it parses TVMScript. Both affect op counts."""

import math
import operator
from collections.abc import Callable
from typing import Any

from explorer.loader.readers.tir.ir_nodes import (
    DTYPE_PATTERN,
    Expr,
    IRNode,
    Var,
    count_lanes,
    create_constant,
    get_integer_value,
    get_literal_value,
    replace_lanes,
)
from explorer.loader.readers.tir.printer import format_expression

# Maps the text of each term of a sum to its coefficient and its expression. The constant term has the key "".
_LinearTerms = dict[str, tuple[int, Expr]]

_COMPARISON_OPS = ("eq", "ne", "lt", "le", "gt", "ge")
_BOOLEAN_OPS = (*_COMPARISON_OPS, "and", "or")
_BITWISE_OPS = ("shift_left", "shift_right", "bitwise_and", "bitwise_or", "bitwise_xor")
# TVM's binary node classes, whose names occur in both TVMScript and JSON.
BINARY_OPS_BY_CLASS = {
    **{name: name.lower() for name in ("Add", "Sub", "Mul", "Div", "Mod", "FloorDiv", "FloorMod", "Min", "Max")},
    **{name: name.lower() for name in ("And", "Or", "EQ", "NE", "LT", "LE", "GT", "GE")},
    **dict(zip(("LShift", "RShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor"), _BITWISE_OPS, strict=True)),
}
_MAX_INTEGER_BITS = 128
_MAX_INTEGER_MAGNITUDE = 2**_MAX_INTEGER_BITS


def _divide_toward_zero(dividend: Any, divisor: Any) -> Any:
    if isinstance(dividend, float):
        return dividend / divisor
    return abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)


_FOLD_FUNCTIONS: dict[str, Callable[[Any, Any], Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "floordiv", *_COMPARISON_OPS)},
    "floormod": operator.mod,
    "div": _divide_toward_zero,
    "mod": lambda left, right: left - right * _divide_toward_zero(left, right),
    "min": min,
    "max": max,
    "and": lambda left, right: left and right,
    "or": lambda left, right: left or right,
    "shift_left": lambda left, right: left << min(right, _MAX_INTEGER_BITS + 1),
    "shift_right": operator.rshift,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
}


def apply_python_operator(op: str, left: Any, right: Any) -> Any:
    """Apply `op` to two Python values. Raise OverflowError if the result is complex or an integer beyond 2**128."""
    if op == "pow":
        if abs(right) > _MAX_INTEGER_BITS:
            raise OverflowError
        result = left**right
    else:
        result = left / right if op == "div" else _FOLD_FUNCTIONS[op](left, right)
    if isinstance(result, complex) or (isinstance(result, int) and abs(result) > _MAX_INTEGER_MAGNITUDE):
        raise OverflowError
    return result


def is_float(dtype: str | None) -> bool:
    return dtype is not None and "float" in dtype


def create_typed_constant(value: bool | int | float, dtype: str | None) -> IRNode:
    """Return a literal whose value is `value` converted to `dtype`."""
    if dtype is None:
        return create_constant(value, None)
    return create_constant(float(value) if is_float(dtype) else bool(value) if dtype == "bool" else int(value), dtype)


def to_expression(value: object) -> Expr:
    """Return `value` as an expression, with TVM's default dtype for a Python scalar. Raise TypeError for others."""
    if isinstance(value, IRNode | Var):
        return value
    if isinstance(value, bool):
        return create_constant(value, "bool")
    if isinstance(value, int):
        return create_constant(value, "int32" if -(2**31) <= value < 2**31 else "int64")
    if isinstance(value, float | str):
        return create_constant(value, "float32" if isinstance(value, float) else None)
    raise TypeError


def fold_cast(value: object, dtype: str | None) -> Expr:
    """Return `value` converted to `dtype`. A literal is folded, and a scalar is broadcast to a vector dtype."""
    expression = to_expression(value)
    if dtype is None or expression.dtype in (dtype, None):
        return expression
    lane_count = count_lanes(dtype)
    if lane_count > 1 and count_lanes(expression.dtype) == 1:
        element = fold_cast(expression, replace_lanes(dtype, 1))
        return IRNode("tir.broadcast", dtype, [("value", element), ("lanes", create_constant(lane_count, "int32"))])
    number = get_literal_value(expression)
    if isinstance(number, int | float) and (is_float(dtype) or math.isfinite(number)):
        return create_typed_constant(number, dtype)
    return IRNode("tir.cast", dtype, [("value", expression)])


def promote_operands(left_operand: object, right_operand: object) -> tuple[Expr, Expr]:
    """Return both operands cast to the wider dtype. A Python number is an int32 or a float32, even beside a float16."""
    left, right = to_expression(left_operand), to_expression(right_operand)
    if left.dtype == right.dtype or left.dtype is None or right.dtype is None:
        return left, right
    wider_dtype = max(left.dtype, right.dtype, key=_rank_dtype)
    common_dtype = replace_lanes(wider_dtype, max(count_lanes(left.dtype), count_lanes(right.dtype)))
    return fold_cast(left, common_dtype), fold_cast(right, common_dtype)


def _rank_dtype(dtype: str) -> tuple[bool, int, bool]:
    match = DTYPE_PATTERN.fullmatch(dtype)
    return is_float(dtype), int(match[2] or 1) if match else 0, dtype.startswith("u")


def create_unfolded_binary(op: str, left: object, right: object) -> IRNode:
    """Return the node for `op` with promoted operands and no folding, as `T.Add` creates it."""
    return _create_inferred_binary(op, *promote_operands(left, right))


def _create_inferred_binary(op: str, left: Expr, right: Expr) -> IRNode:
    """Return the node for `op`, with the dtype inferred from the promoted operands."""
    dtype = left.dtype if right.dtype else None
    if op in _BOOLEAN_OPS:
        dtype = replace_lanes("bool", count_lanes(dtype))
    return create_binary(op, dtype, left, right)


def create_binary(op: str, dtype: str | None, left: Expr, right: Expr) -> IRNode:
    """Return the node for `op`. A bitwise op has the fields of a call, which it was until TVM 0.27."""
    left_field, right_field = ("argument", "argument") if op in _BITWISE_OPS else ("a", "b")
    return IRNode(f"tir.{op}", dtype, [(left_field, left), (right_field, right)])


def fold_binary(op: str, left_operand: object, right_operand: object) -> Expr:
    """Return `op` applied to the promoted operands, folding constants and identity and absorbing elements."""
    left, right = promote_operands(left_operand, right_operand)
    left_value, right_value = get_literal_value(left), get_literal_value(right)
    if left_value is None and right_value is None:
        return left if left is right and op in ("min", "max") else _create_inferred_binary(op, left, right)
    is_division_by_zero = right_value == 0 and op in ("div", "mod", "floordiv", "floormod")
    if left_value is not None and right_value is not None and not is_division_by_zero:
        dtype = "bool" if op in _BOOLEAN_OPS else left.dtype
        return create_typed_constant(_FOLD_FUNCTIONS[op](left_value, right_value), dtype)
    match op:
        case "add" | "sub" | "shift_left" | "shift_right" | "or" if right_value == 0:
            return left
        case "mul" | "div" | "floordiv" | "and" if right_value == 1:
            return left
        case "add" | "or" if left_value == 0:
            return right
        case "mul" | "and" if left_value == 1:
            return right
        case "mul" | "div" | "floordiv" | "mod" | "floormod" | "and" if left_value == 0:
            return left
        case "mul" | "and" if right_value == 0:
            return right
        case "mod" | "floormod" if right_value == 1 and not is_float(left.dtype):
            return create_typed_constant(0, left.dtype)
        case "or":
            return create_typed_constant(True, "bool")
    return _create_inferred_binary(op, left, right)


def fold_logical_not(operand: object) -> Expr:
    expression = to_expression(operand)
    value = get_literal_value(expression)
    if value is None:
        return IRNode("tir.not", expression.dtype, [("a", expression)])
    return create_typed_constant(not value, "bool")


def fold_conditional(op: str, condition_operand: object, true_operand: object, false_operand: object) -> Expr:
    """Return a `select` or an `if_then_else`, as `op` says. Only the latter folds a constant condition."""
    condition = to_expression(condition_operand)
    true_value, false_value = promote_operands(true_operand, false_operand)
    if op == "if_then_else" and (condition_value := get_literal_value(condition)) is not None:
        return true_value if condition_value else false_value
    operands = [("condition", condition), ("then", true_value), ("else", false_value)]
    return IRNode(f"tir.{op}", true_value.dtype, operands)


def fold_abs(operand: object) -> Expr:
    """Return the absolute value of `operand`: a `fabs` for a float, and a `select` for a signed integer."""
    expression = to_expression(operand)
    if isinstance(value := get_literal_value(expression), int | float):
        return create_typed_constant(abs(value), expression.dtype)
    if expression.dtype is None or is_float(expression.dtype):
        return IRNode("tir.fabs", expression.dtype, [("argument", expression)])
    if expression.dtype.startswith("uint"):
        return expression
    return fold_conditional("select", fold_binary("ge", expression, 0), expression, fold_binary("sub", 0, expression))


def compute_extent(stop: object, start: object) -> Expr:
    """Return `stop - start` with equal terms canceled, also inside a `min` or `max` at the top of `stop`."""
    upper, lower = promote_operands(stop, start)
    if get_integer_value(lower) == 0:
        return upper
    if isinstance(upper, IRNode) and upper.name in ("tir.min", "tir.max"):
        operands = [operand for _, operand in upper.operands]
        if any(_collect_terms(operand).keys() & _collect_terms(lower).keys() - {""} for operand in operands):
            op = upper.name.removeprefix("tir.")
            return fold_binary(op, compute_extent(operands[0], lower), compute_extent(operands[1], lower))
    terms = _collect_terms(upper)
    _add_terms(terms, lower, -1)
    extent: Expr = create_typed_constant(0, upper.dtype)
    # Positive terms come first, then negative terms, then the constant.
    for key, (coefficient, term) in sorted(terms.items(), key=lambda item: (not item[0], item[1][0] < 0)):
        if coefficient:
            is_subtracted = coefficient < 0 and get_integer_value(extent) != 0
            factor = -coefficient if is_subtracted else coefficient
            scaled_term = fold_binary("mul", term, factor) if key else factor
            extent = fold_binary("sub" if is_subtracted else "add", extent, scaled_term)
    return extent


def _collect_terms(expression: Expr) -> _LinearTerms:
    terms: _LinearTerms = {}
    _add_terms(terms, expression, 1)
    return terms


def _add_terms(terms: _LinearTerms, expression: Expr, factor: int) -> None:
    """Add the terms of `factor * expression` to `terms`."""
    if isinstance(expression, IRNode) and expression.name in ("tir.add", "tir.sub", "tir.mul"):
        (_, left), (_, right) = expression.operands
        if expression.name != "tir.mul":
            _add_terms(terms, left, factor)
            _add_terms(terms, right, factor if expression.name == "tir.add" else -factor)
            return
        for multiplier, multiplicand in ((get_integer_value(right), left), (get_integer_value(left), right)):
            if multiplier is not None:
                _add_terms(terms, multiplicand, factor * multiplier)
                return
    number = get_integer_value(expression)
    key, coefficient = (format_expression(expression), factor) if number is None else ("", factor * number)
    terms[key] = (terms[key][0] + coefficient if key in terms else coefficient, expression)
