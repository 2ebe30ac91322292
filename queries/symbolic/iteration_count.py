"""Counts the points of a loop nest's iteration space that satisfy a set of constraints.

Tiling and fusion are undone first, which solves most schedules directly and keeps dynamic sizes symbolic. The remaining
loops are summed one at a time. Enumeration is the last resort.
"""

from fractions import Fraction
from functools import cache, lru_cache
from itertools import permutations
from math import comb

from explorer.queries.symbolic.formula import (
    ONE,
    ZERO,
    Atom,
    Formula,
    is_nonnegative,
    make_constant,
    make_floordiv,
    make_indicator,
    make_minimum,
    make_symbol,
    multiply_formulas,
    sum_formulas,
)

Extents = dict[str, Formula]  # By induction variable, each starting at 0. An extent may depend on earlier variables.
_MAX_SUMMATION_STEPS = 5000


class NoClosedFormError(ArithmeticError):
    """No closed form of the count was derived within the step limit."""


def count_iterations(extents: Extents, constraints: tuple[Formula, ...]) -> Formula:
    """Return the number of points in `extents` at which every constraint is at least 0, or raise `NoClosedFormError`.

    A symbolic extent that depends only on sizes must never be negative.
    """
    if not constraints and not any(extent.symbols & extents.keys() for extent in extents.values()):
        return multiply_formulas([ZERO if (extent.constant or 0) < 0 else extent for extent in extents.values()])
    if (count := _count_constrained_iterations(tuple(extents.items()), constraints)) is None:
        raise NoClosedFormError
    return count


@lru_cache(maxsize=1024)
def _count_constrained_iterations(
    loops: tuple[tuple[str, Formula], ...], constraints: tuple[Formula, ...]
) -> Formula | None:
    extents = dict(loops)
    # A loop with a negative extent does not run, so each extent that may be negative is a constraint too.
    implied = [extent for extent in extents.values() if extent.symbols & extents.keys() or not extent.symbols]
    try:
        return _Summation().sum_weight(extents, [*constraints, *implied], ONE)
    except ArithmeticError:
        return None


class _Summation:
    """One symbolic summation, with its step count. Each rewriting method returns None if it does not apply."""

    def __init__(self) -> None:
        self._step_count = 0

    def sum_weight(self, extents: Extents, constraints: list[Formula], weight: Formula) -> Formula:
        """Return the sum of `weight` over the points of `extents` that satisfy `constraints`."""
        self._step_count += 1
        if self._step_count > _MAX_SUMMATION_STEPS:
            raise NoClosedFormError
        undecided = []
        for constraint in dict.fromkeys(constraints):
            if is_nonnegative(constraint, extents):
                continue
            if is_nonnegative(-constraint - 1, extents):
                return ZERO
            if constraint.symbols & extents.keys():
                undecided.append(constraint)
            else:
                weight *= make_indicator(constraint)
        extents = dict(extents)
        for variable in reversed(list(extents)):
            is_unconstrained = not any(variable in formula.symbols for formula in (*undecided, *extents.values()))
            if is_unconstrained and (coefficients := weight.extract_coefficients(variable)) is not None:
                extent = extents.pop(variable)
                weight = sum_formulas(
                    [coefficient * _sum_powers(degree, extent) for degree, coefficient in enumerate(coefficients)]
                )
        if not extents or not weight:
            return weight
        for rewrite in (self._fuse_loops, self._split_loop, self._tighten_bounds):
            if (count := rewrite(extents, undecided, weight)) is not None:
                return count
        return self._unroll_loop(extents, undecided, weight)

    def _fuse_loops(self, extents: Extents, constraints: list[Formula], weight: Formula) -> Formula | None:
        """Fuse two loops whose variables occur only as `outer * extent + inner`."""
        formulas = [weight, *constraints]
        for outer, inner in permutations(_find_independent_variables(extents), 2):
            uses = [formula for formula in formulas if outer in formula.symbols or inner in formula.symbols]
            if extents[outer] == ONE or all(outer in use.symbols and inner in use.symbols for use in uses):
                fused_index = {inner: make_symbol(outer) * extents[inner] + make_symbol(inner)}
                if extents[outer] == ONE or all(
                    use.substitute_atoms({outer: ZERO}).substitute_atoms(fused_index) == use for use in uses
                ):
                    fused_extents = {variable: extent for variable, extent in extents.items() if variable != outer}
                    fused_extents[inner] *= extents[outer]
                    return self._sum_substituted(fused_extents, constraints, weight, {outer: ZERO})
        return None

    def _split_loop(self, extents: Extents, constraints: list[Formula], weight: Formula) -> Formula | None:
        """Split a loop whose variable is a dividend into loops over the quotient and the remainder."""
        independent = {make_symbol(variable): variable for variable in _find_independent_variables(extents)}
        for atom in sorted(atom for formula in (weight, *constraints) for atom in _collect_nested_atoms(formula)):
            if atom.op != "floordiv":
                continue
            dividend, tile_size = atom.operands
            if dividend not in independent or tile_size.symbols & extents.keys():
                continue
            variable = independent[dividend]
            tile_count, tile_variable = make_floordiv(extents[variable], tile_size), f"{variable}/{self._step_count}"
            if tile_count * tile_size != extents[variable]:
                tile_count = make_floordiv(extents[variable] + tile_size - 1, tile_size)
                constraints = [*constraints, extents[variable] - 1 - dividend]
            tile_index = make_symbol(tile_variable)
            substitutions = {atom.text: tile_index, variable: tile_index * tile_size + dividend}
            split_extents = {tile_variable: tile_count, **extents, variable: tile_size}
            return self._sum_substituted(split_extents, constraints, weight, substitutions)
        return None

    def _tighten_bounds(self, extents: Extents, constraints: list[Formula], weight: Formula) -> Formula | None:
        """Convert a constraint that is linear in its innermost induction variable to a bound of that loop."""
        for constraint in sorted(constraints, key=lambda formula: len(formula.symbols & extents.keys())):
            variable = next(variable for variable in reversed(extents) if variable in constraint.symbols)
            coefficients = constraint.extract_coefficients(variable)
            if coefficients is None or len(coefficients) != 2:
                continue
            offset, slope = coefficients
            if slope.constant is None:
                continue
            remaining = [other for other in constraints if other is not constraint]
            extent = extents[variable]
            # The sum has two cases: the new bound is tighter than the loop's, or it is redundant.
            if slope.constant > 0:
                start = -make_floordiv(offset, slope)
                shifted_extents, shift = extents | {variable: extent - start}, {variable: make_symbol(variable) + start}
                tightened = self._sum_substituted(shifted_extents, [*remaining, start, extent - start], weight, shift)
                return tightened + self.sum_weight(extents, [*remaining, -start - 1], weight)
            stop = make_floordiv(offset, -slope) + 1
            if not (stop.symbols | extent.symbols) & extents.keys():
                return self.sum_weight(extents | {variable: make_minimum(extent, stop)}, [*remaining, stop], weight)
            tightened = self.sum_weight(extents | {variable: stop}, [*remaining, stop, extent - stop], weight)
            return tightened + self.sum_weight(extents, [*remaining, stop - extent - 1], weight)
        return None

    def _unroll_loop(self, extents: Extents, constraints: list[Formula], weight: Formula) -> Formula:
        """Enumerate the iterations of the shortest loop that has a constant extent."""
        static_loops = [(extent.constant, name) for name, extent in extents.items() if extent.constant is not None]
        if not static_loops or min(static_loops)[0] > _MAX_SUMMATION_STEPS:
            raise NoClosedFormError
        trip_count, variable = min(static_loops)
        remaining_extents = {name: extent for name, extent in extents.items() if name != variable}
        return sum_formulas(
            [
                self._sum_substituted(remaining_extents, constraints, weight, {variable: make_constant(value)})
                for value in range(trip_count)
            ]
        )

    def _sum_substituted(
        self, extents: Extents, constraints: list[Formula], weight: Formula, substitutions: dict[str, Formula]
    ) -> Formula:
        return self.sum_weight(
            {variable: extent.substitute_atoms(substitutions) for variable, extent in extents.items()},
            [constraint.substitute_atoms(substitutions) for constraint in constraints],
            weight.substitute_atoms(substitutions),
        )


def _find_independent_variables(extents: Extents) -> list[str]:
    """Return the induction variables that no extent uses, and whose own extents use none."""
    used_symbols = frozenset().union(*[extent.symbols for extent in extents.values()])
    return [
        variable
        for variable, extent in extents.items()
        if variable not in used_symbols and not extent.symbols & extents.keys()
    ]


def _collect_nested_atoms(formula: Formula) -> list[Atom]:
    atoms = []
    for atom in formula.collect_atoms():
        atoms.append(atom)
        for operand in atom.operands:
            atoms += _collect_nested_atoms(operand)
    return atoms


def _sum_powers(degree: int, extent: Formula) -> Formula:
    """Return the sum of `i ** degree` for `i` from 0 to `extent - 1`, by Faulhaber's formula."""
    if not degree:
        return extent
    coefficients = [comb(degree + 1, k) * _compute_bernoulli_number(k) / (degree + 1) for k in range(degree + 1)]
    return sum_formulas(
        [multiply_formulas([extent] * (degree + 1 - k)) * coefficient for k, coefficient in enumerate(coefficients)]
    )


@cache
def _compute_bernoulli_number(index: int) -> Fraction:
    if not index:
        return Fraction(1)
    return -sum((comb(index + 1, k) * _compute_bernoulli_number(k) for k in range(index)), Fraction()) / (index + 1)
