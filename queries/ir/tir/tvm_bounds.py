"""The constant bounds that TVM's analyzer computes for an integer expression, including its quirks.

Enclosing conditions do not narrow the bounds. For a sound analysis, use `range_analysis`.
"""

import math
import re
from collections.abc import Mapping

from explorer.queries.ir.tir.expression_tree import TreeNode
from explorer.queries.ir.tir.interval_arithmetic import (
    INTERVAL_OPERATORS,
    UNBOUNDED,
    Endpoint,
    Interval,
    compute_hull,
    compute_integer_range,
    intersect_intervals,
    join_intervals,
)

_INTEGER_DTYPE = re.compile(r"(u?)int(\d+)")
_TVM_INFINITY = 2**63 - 1


def compute_tvm_bounds(expression: TreeNode, loop_ranges: Mapping[int, Interval]) -> Interval:
    """Return the bounds of `expression`. `loop_ranges` has each induction variable's range, by its loop's order."""
    name = expression.name
    if name == "const" and isinstance(expression.detail, int):
        return _saturate_interval((expression.detail, expression.detail))
    if name == "var":
        definition, is_nonnegative, _ = expression.detail
        return loop_ranges.get(definition) or ((0, math.inf) if is_nonnegative else _get_dtype_range(expression.dtype))
    dtype_range = _get_dtype_range(expression.dtype)
    if name == "cast":
        return intersect_intervals(compute_tvm_bounds(expression.children[0], loop_ranges), dtype_range)
    if name == "select":
        return join_intervals(*(compute_tvm_bounds(expression[field], loop_ranges) for field in ("then", "else")))
    if len(expression.children) != 2 or name == "load":
        return dtype_range
    a, b = (compute_tvm_bounds(child, loop_ranges) for child in expression.children)
    low, high = _apply_binary_op(name, a, b) or dtype_range
    if name in ("mod", "floormod") and isinstance(b[0], int) and b[0] == b[1] > 0:
        # For example, a multiple of 4 modulo 16 is at most 12.
        high = min(high, b[0] - math.gcd(b[0], _find_constant_factor(expression.children[0])))
    return _saturate_interval((low, high))


def _get_dtype_range(dtype: str | None) -> Interval:
    if not (match := _INTEGER_DTYPE.match(dtype or "")):
        return (0, 1) if dtype == "bool" else UNBOUNDED
    return _saturate_interval(compute_integer_range(int(match[2]), is_unsigned=bool(match[1])))


def _find_constant_factor(expression: TreeNode) -> int:
    """Return a constant that divides every value of `expression`."""
    if expression.name == "const" and isinstance(expression.detail, int):
        return expression.detail
    factors = [_find_constant_factor(child) for child in expression.children]
    if expression.name == "shift_left" and expression.children[1].name == "const" and 0 <= factors[1] < 64:
        return factors[0] << factors[1]
    if expression.name == "mul":
        return math.prod(factors)
    return math.gcd(*factors) if expression.name in ("add", "sub", "cast") else 1


def _apply_binary_op(name: str, a: Interval, b: Interval) -> Interval | None:
    """Return the bounds of the result, or None if only its dtype limits it."""
    if name in INTERVAL_OPERATORS:
        return INTERVAL_OPERATORS[name](a, b)
    match name:
        case "floordiv" | "div":
            # TVM assumes that the divisor is never zero.
            divisors = [y for y in (*b, *(unit for unit in (-1, 1) if b[0] <= unit <= b[1])) if y]
            quotients = [_divide_endpoints(x, y, name == "floordiv") for x in a for y in divisors]
            return compute_hull(quotients) if quotients else None
        case "floormod" | "mod":
            return _compute_remainder_bounds(a, b, name == "floormod")
        case "shift_left" | "shift_right" if b[0] >= 0 and b[1] < 64 and (name == "shift_right" or a[0] >= 0):
            return _apply_binary_op("mul" if name == "shift_left" else "floordiv", a, (2 ** b[0], 2 ** b[1]))
        case "bitwise_and" if a[0] >= 0 or b[0] >= 0:
            return 0, min(high for low, high in (a, b) if low >= 0)
    return None


def _compute_remainder_bounds(a: Interval, b: Interval, is_floored: bool) -> Interval | None:
    if b[0] <= 0:
        return (min(0, b[0] + 1), max(0, b[1] - 1)) if is_floored else None
    if a[0] >= 0:
        return a if a[1] < b[0] else (0, min(a[1], b[1] - 1))
    return (0, b[1] - 1) if is_floored else (max(a[0], 1 - b[1]), min(max(a[1], 0), b[1] - 1))


def _divide_endpoints(x: Endpoint, y: Endpoint, is_floored: bool) -> Endpoint:
    if isinstance(x, float):
        return x if y > 0 else -x
    if isinstance(y, float):
        return -1 if is_floored and x * y < 0 else 0
    return x // y if is_floored or (x < 0) == (y < 0) else -(abs(x) // abs(y))


def _saturate_interval(interval: Interval) -> Interval:
    low, high = interval
    return (low if low > -_TVM_INFINITY else -math.inf), (high if high < _TVM_INFINITY else math.inf)
