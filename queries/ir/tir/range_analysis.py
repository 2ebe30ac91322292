"""Sound interval analysis of integer terms, and a branch-and-prune solver for conditions on bounded variables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import inf, isinf

from explorer.queries.ir.tir.interval_arithmetic import (
    INTERVAL_OPERATORS,
    UNBOUNDED,
    Interval,
    compute_hull,
    intersect_intervals,
    join_intervals,
)
from explorer.queries.ir.tir.operators import ARITHMETIC_OPS, COMPARISON_OPS

_BINARY_OPS = (*ARITHMETIC_OPS, *COMPARISON_OPS, "shift_left", "shift_right", "bitwise_and", "and", "or")
OPERATOR_ARITIES = {**dict.fromkeys(_BINARY_OPS, 2), "not": 1, "select": 3}
_TRUE, _FALSE, _INDETERMINATE = (1, 1), (0, 0), (0, 1)
_MAX_SOLVER_STEPS = 2_000


class Term:
    """An integer expression, compared by identity. `op` is in `OPERATOR_ARITIES`, or "const", "variable" or "opaque".

    `value` is a constant's value, or the key that identifies a variable or an opaque term.
    """

    __slots__ = ("depth", "has_opaque_part", "op", "operands", "value", "variables")

    def __init__(self, op: str, operands: tuple["Term", ...], value: object) -> None:
        self.op, self.operands, self.value = op, operands, value
        self.depth: int = 1 + max((operand.depth for operand in operands), default=0)
        self.has_opaque_part: bool = op == "opaque" or any(operand.has_opaque_part for operand in operands)
        variables = [self] if op == "variable" else [variable for term in operands for variable in term.variables]
        self.variables: tuple[Term, ...] = tuple(dict.fromkeys(variables))


class Satisfiability(Enum):
    """Whether conditions can all be true. Only `SATISFIABLE` and `UNSATISFIABLE` are proofs."""

    SATISFIABLE = auto()
    UNSATISFIABLE = auto()
    INDETERMINATE = auto()  # It depends on opaque terms or unbounded variables.
    STEP_LIMIT_EXCEEDED = auto()


@dataclass(frozen=True)
class SolverResult:
    """`witness` has a single-value interval for each variable if the conditions are satisfiable, and is else None."""

    status: Satisfiability
    witness: Mapping[Term, Interval] | None = None


def compute_range(
    term: Term, variable_ranges: Mapping[Term, Interval], assumed_bounds: Mapping[Term, Interval] | None = None
) -> Interval:
    """Return an interval that contains every value of `term`, provided that its subterms obey `assumed_bounds`.

    The interval is exact if each variable has a single value.
    """
    return _evaluate_term(term, dict(variable_ranges), assumed_bounds or {})


def solve_conditions(conditions: Sequence[Term], variable_ranges: Mapping[Term, Interval]) -> SolverResult:
    """Bisect `variable_ranges`, lower halves first, in search of a point that satisfies all `conditions`."""
    assumed_bounds = _extract_constant_bounds(conditions[:-1])
    worklist = [dict(variable_ranges)]
    for _ in range(_MAX_SOLVER_STEPS):
        if not worklist:
            return SolverResult(Satisfiability.UNSATISFIABLE)
        ranges = worklist.pop()
        cache = dict(ranges)
        truth_values = [_to_truth_value(_evaluate_term(condition, cache, {})) for condition in conditions]
        if _FALSE in truth_values:
            continue
        # The bounds that the other conditions put on its subterms often refute the last condition without bisection.
        if assumed_bounds and _to_truth_value(compute_range(conditions[-1], ranges, assumed_bounds)) == _FALSE:
            continue
        undecided = [condition for condition, value in zip(conditions, truth_values, strict=True) if value != _TRUE]
        if not undecided:
            witness = {variable: (low, low) for variable, (low, _) in ranges.items()}
            return SolverResult(Satisfiability.SATISFIABLE, witness)
        variables = dict.fromkeys(variable for condition in undecided for variable in condition.variables)
        splittable = [variable for variable in variables if 0 < ranges[variable][1] - ranges[variable][0] < inf]
        if not splittable:
            return SolverResult(Satisfiability.INDETERMINATE)
        # Split the outermost loop first: it has the lowest order, and the largest stride in an index.
        variable = min(splittable, key=lambda term: term.value if isinstance(term.value, int) else inf)
        low, high = ranges[variable]
        middle = (low + high) // 2
        worklist += [ranges | {variable: (middle + 1, high)}, ranges | {variable: (low, middle)}]
    return SolverResult(Satisfiability.STEP_LIMIT_EXCEEDED)


def _extract_constant_bounds(conditions: Sequence[Term]) -> dict[Term, Interval]:
    """Return the bounds of the terms that `conditions` compare with a constant."""
    bounds: dict[Term, Interval] = {}
    worklist = [(condition, True) for condition in conditions]
    for term, is_true in worklist:
        if term.op == "not" or term.op == ("and" if is_true else "or"):
            worklist += [(operand, is_true != (term.op == "not")) for operand in term.operands]
        elif term.op in ("lt", "le", "gt", "ge"):
            lesser, greater = term.operands if (term.op in ("lt", "le")) == is_true else term.operands[::-1]
            margin = int((term.op in ("lt", "gt")) == is_true)
            if greater.op == "const" and isinstance(greater.value, int):
                bounds[lesser] = _narrow_interval(bounds.get(lesser, UNBOUNDED), (-inf, greater.value - margin))
            elif lesser.op == "const" and isinstance(lesser.value, int):
                bounds[greater] = _narrow_interval(bounds.get(greater, UNBOUNDED), (lesser.value + margin, inf))
    return bounds


def _evaluate_term(term: Term, cache: dict[Term, Interval], bounds: Mapping[Term, Interval]) -> Interval:
    if term not in cache:
        if term.op == "const" and isinstance(term.value, int):
            return term.value, term.value
        operands = [_evaluate_term(operand, cache, bounds) for operand in term.operands]
        cache[term] = _apply_op(term.op, operands) if operands else UNBOUNDED
    return _narrow_interval(cache[term], bounds[term]) if term in bounds else cache[term]


def _narrow_interval(interval: Interval, bounds: Interval) -> Interval:
    """Return the intersection, or `interval` if that is empty."""
    low, high = intersect_intervals(interval, bounds)
    return (low, high) if low <= high else interval


def _to_truth_value(interval: Interval) -> Interval:
    return _FALSE if interval == _FALSE else _INDETERMINATE if interval[0] <= 0 <= interval[1] else _TRUE


def _apply_op(op: str, operands: list[Interval]) -> Interval:
    if op in INTERVAL_OPERATORS:
        return INTERVAL_OPERATORS[op](*operands)
    if op == "not":
        low, high = _to_truth_value(operands[0])
        return 1 - high, 1 - low
    if op == "select":
        condition, if_true, if_false = _to_truth_value(operands[0]), operands[1], operands[2]
        return if_true if condition == _TRUE else if_false if condition == _FALSE else join_intervals(if_true, if_false)
    (a_low, a_high), (b_low, b_high) = a, b = operands
    match op:
        case "and" | "or":
            return INTERVAL_OPERATORS["min" if op == "and" else "max"](_to_truth_value(a), _to_truth_value(b))
        case "lt":
            return _TRUE if a_high < b_low else _FALSE if a_low >= b_high else _INDETERMINATE
        case "gt":
            return _apply_op("lt", [b, a])
        case "eq" if a_low == a_high == b_low == b_high:
            return _TRUE
        case "eq":
            return _FALSE if a_high < b_low or b_high < a_low else _INDETERMINATE
        case "le" | "ge" | "ne":
            return _apply_op("not", [_apply_op({"le": "gt", "ge": "lt", "ne": "eq"}[op], operands)])
        case "shift_left" | "shift_right" if 0 <= b_low <= b_high < 64:
            return _apply_op("mul" if op == "shift_left" else "floordiv", [a, (2**b_low, 2**b_high)])
        case "bitwise_and" if a_low == a_high and b_low == b_high:
            return int(a_low) & int(b_low), int(a_low) & int(b_low)
        case "bitwise_and" if b_low >= 0:
            return 0, b_high
        case "floordiv" | "floormod" | "div" | "mod" if b_low > 0 and not isinf(b_high):
            return _apply_division(op, a, b)
    return UNBOUNDED


def _apply_division(op: str, dividend: Interval, divisor: Interval) -> Interval:
    """Return the bounds of a quotient or a remainder. `divisor` must be positive and finite."""
    (low, high), (min_divisor, max_divisor) = dividend, divisor
    if op in ("div", "mod") and low < 0:
        # These ops round toward zero.
        if high > 0:
            return dividend if op == "div" else (1 - max_divisor, max_divisor - 1)
        negated_low, negated_high = _apply_division(op, (-high, -low), divisor)
        return -negated_high, -negated_low
    quotient = compute_hull([x if isinf(x) else x // y for x in dividend for y in divisor])
    if op.endswith("div"):
        return quotient
    if min_divisor == max_divisor and quotient[0] == quotient[1]:
        return low % min_divisor, high % min_divisor
    return 0, max_divisor - 1
