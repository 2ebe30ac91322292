"""Structured loops, and their trip counts."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from explorer.queries.cypher.query import load_query
from explorer.queries.ir.profile import get_ir_profile
from explorer.queries.programs.scope import Scope

STRUCTURED_LOOPS = load_query(__package__, "structured.cypher")


@dataclass(frozen=True)
class StructuredLoop:
    """A loop op. An outermost loop has `depth` 1. `trip_count` is None unless every bound is a constant."""

    function: str | None
    line: int | None
    name: str
    depth: int
    trip_count: int | None
    carried: int
    variable: str | None
    kind: str | None
    loc: str | None
    form: str = "structured"


class _LoopProperties(msgspec.Struct):
    """The bounds have one entry for each dimension: a number as text, `#k` for operand k, or any other text."""

    element_id: str
    name: str
    line: int | None
    loc: str | None
    kind: str | None
    lower: list[str] | None
    upper: list[str] | None
    step: list[str] | None
    inclusive: bool | None
    variable: str | None
    unsigned: Any


class _LoopArgument(NamedTuple):
    position: int
    name: str | None
    is_induction: bool | None
    has_incoming_value: bool


class _ConstantOperand(NamedTuple):
    position: int | None
    value: Any
    dtype: str | None
    cast_dtype: str | None


class _LoopRow(NamedTuple):
    function: str | None
    loop: _LoopProperties
    enclosing_depth: int | None
    arguments: list[_LoopArgument]
    constants: list[_ConstantOperand]


def fetch_structured_loops(scope: Scope) -> dict[str, StructuredLoop]:
    """Return the loops of `scope` by element id, in source order.

    A multi-dimensional loop is one loop, whose trip count is the product over its dimensions.
    """
    profile = get_ir_profile(scope.program.ir)
    rows = STRUCTURED_LOOPS.fetch_value(
        scope.database, list[_LoopRow], units=scope.unit_ids, casts=profile.value_preserving_casts
    )
    loops = {}
    for function, loop, enclosing_depth, arguments, constants in rows:
        has_leading_induction = loop.name in profile.leading_induction_loops
        induction_names = [
            argument.name or ""
            for argument in sorted(arguments)
            if argument.is_induction or (has_leading_induction and argument.position == 0)
        ]
        operand_values = {
            f"#{position}": _to_signed_integer(value, dtype)
            for position, value, dtype, cast_dtype in constants
            if type(value) is int and (cast_dtype is None or _to_signed_integer(value, cast_dtype) == value)
        }
        loops[loop.element_id] = StructuredLoop(
            function=function,
            line=loop.line,
            name=loop.name,
            depth=(enclosing_depth or 0) + 1,
            trip_count=_compute_trip_count(loop, operand_values),
            carried=sum(argument.has_incoming_value and argument.name not in induction_names for argument in arguments),
            variable=", ".join(induction_names) or loop.variable,
            kind=loop.kind,
            loc=loop.loc,
        )
    return loops


def _to_signed_integer(value: int, dtype: str | None) -> int | None:
    """Return `value` as a loop interprets it: `200 : i8` is -56. Return None if `dtype` is not an integer type."""
    if dtype in (None, "index"):
        return value
    if not (match := re.fullmatch(r"i([1-9]\d{0,2})", dtype or "")):
        return None
    sign_bit = 1 << (int(match[1]) - 1)
    return (value + sign_bit) % (2 * sign_bit) - sign_bit


def _compute_trip_count(loop: _LoopProperties, operand_values: Mapping[str, int | None]) -> int | None:
    if not (loop.lower and loop.upper and loop.step):
        return None
    counts = [
        _count_iterations([_evaluate_bound(text, operand_values) for text in bounds], loop)
        for bounds in zip(loop.lower, loop.upper, loop.step, strict=True)
    ]
    return None if None in counts else math.prod(count or 0 for count in counts)


def _evaluate_bound(text: str, operand_values: Mapping[str, int | None]) -> int | None:
    return int(text) if re.fullmatch(r"-?\d{1,30}", text) else operand_values.get(text)


def _count_iterations(bounds: Sequence[int | None], loop: _LoopProperties) -> int | None:
    """Return the trip count of the dimension whose `bounds` are its lower bound, upper bound and step."""
    lower, upper, step = bounds
    if lower is None or upper is None or not step or (loop.unsigned and min(lower, upper, step) < 0):
        return None
    if loop.inclusive:
        return max((upper - lower + step) // step, 0)
    return max(-((lower - upper) // step), 0) if step > 0 else None
