"""The interval operations on which `tvm_bounds` and `range_analysis` agree.

Division, remainders, shifts and overflow are not here: `tvm_bounds` reproduces TVM's results for them, and
`range_analysis` must be sound.
"""

from collections.abc import Callable, Mapping, Sequence
from math import inf

Endpoint = int | float  # The only floats are the infinities.
Interval = tuple[Endpoint, Endpoint]  # Both endpoints are included.
UNBOUNDED: Interval = (-inf, inf)


def compute_integer_range(bit_width: int, *, is_unsigned: bool) -> tuple[int, int]:
    """Return the minimum and maximum values of an integer type."""
    return (0, 2**bit_width - 1) if is_unsigned else (-(2 ** (bit_width - 1)), 2 ** (bit_width - 1) - 1)


def compute_hull(values: Sequence[Endpoint]) -> Interval:
    """Return the smallest interval that contains `values`."""
    return min(values), max(values)


def join_intervals(a: Interval, b: Interval) -> Interval:
    """Return the smallest interval that contains both."""
    return min(a[0], b[0]), max(a[1], b[1])


def intersect_intervals(a: Interval, b: Interval) -> Interval:
    """Return the intersection. If it is empty, its lower endpoint exceeds its upper one."""
    return max(a[0], b[0]), min(a[1], b[1])


def multiply_intervals(a: Interval, b: Interval) -> Interval:
    """Return the bounds of the product. Zero times an infinity is zero."""
    return compute_hull([x * y if x and y else 0 for x in a for y in b])


INTERVAL_OPERATORS: Mapping[str, Callable[[Interval, Interval], Interval]] = {
    "add": lambda a, b: (a[0] + b[0], a[1] + b[1]),
    "sub": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "mul": multiply_intervals,
    "min": lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
    "max": lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
}
