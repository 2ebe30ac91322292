"""Polynomials whose variables are symbols, or floor divisions, minima, maxima and indicators of other polynomials.

This is not a general computer algebra system. Every symbol is an integer. A size is assumed to be at least 1, and an
induction variable at least 0.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import groupby

Rational = int | Fraction
_MAX_PROOF_DEPTH = 24
_MAX_PRODUCT_TERMS = 10_000


@dataclass(frozen=True, order=True, slots=True)
class Atom:
    """A variable of a polynomial, identified by `text`. `op` is "symbol", "floordiv", "min", "max" or "indicator"."""

    text: str
    op: str = field(compare=False, default="symbol")
    operands: "tuple[Formula, ...]" = field(compare=False, default=())


Monomial = tuple[Atom, ...]


class Formula:
    """An immutable polynomial. `terms` has its nonzero coefficients, and `symbols` the symbols at any depth."""

    __slots__ = ("symbols", "terms")

    def __init__(self, terms: Mapping[Monomial, Rational]) -> None:
        self.terms = {monomial: coefficient for monomial, coefficient in terms.items() if coefficient}
        self.symbols: frozenset[str] = frozenset().union(*[_collect_symbols(atom) for atom in self.collect_atoms()])

    def collect_atoms(self) -> set[Atom]:
        """Return the atoms of the monomials, without those nested in their operands."""
        return {atom for monomial in self.terms for atom in monomial}

    @property
    def constant(self) -> int | None:
        """The value, rounded down, or None if the formula has symbols."""
        return None if self.symbols else math.floor(self.terms.get((), 0))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: "Formula | Rational") -> "Formula":
        return sum_formulas([self, other if isinstance(other, Formula) else make_constant(other)])

    def __neg__(self) -> "Formula":
        return self * -1

    def __sub__(self, other: "Formula | Rational") -> "Formula":
        return self + -other

    def __mul__(self, other: "Formula | Rational") -> "Formula":
        if not isinstance(other, Formula):
            return Formula({monomial: coefficient * other for monomial, coefficient in self.terms.items()})
        if len(self.terms) * len(other.terms) > _MAX_PRODUCT_TERMS:
            raise OverflowError("a formula has too many terms")
        terms: dict[Monomial, Rational] = {}
        for left_monomial, left_coefficient in self.terms.items():
            for right_monomial, right_coefficient in other.terms.items():
                monomial = tuple(sorted(left_monomial + right_monomial))
                terms[monomial] = terms.get(monomial, 0) + left_coefficient * right_coefficient
        return Formula(terms)

    def substitute_atoms(self, substitutions: "Mapping[str, Formula]") -> "Formula":
        """Replace, simultaneously and at any depth, each atom whose text is a key of `substitutions`."""
        if not self.symbols:
            return self
        replacements = {atom: _substitute_atom(atom, substitutions) for atom in self.collect_atoms()}
        return sum_formulas(
            [
                multiply_formulas([replacements[atom] for atom in monomial]) * coefficient
                for monomial, coefficient in self.terms.items()
            ]
        )

    def extract_coefficients(self, symbol: str) -> "list[Formula] | None":
        """Return the coefficients of the powers of `symbol`, from degree 0, or None if an atom's operand has it."""
        if any(atom.operands and symbol in _collect_symbols(atom) for atom in self.collect_atoms()):
            return None
        degrees = {monomial: monomial.count(Atom(symbol)) for monomial in self.terms}
        coefficients: list[dict[Monomial, Rational]] = [{} for _ in range(max(degrees.values(), default=0) + 1)]
        for monomial, degree in degrees.items():
            coefficients[degree][tuple(atom for atom in monomial if atom.text != symbol)] = self.terms[monomial]
        return [Formula(terms) for terms in coefficients]

    def __str__(self) -> str:
        """Return the formula as a Python expression."""
        denominator = math.lcm(*(coefficient.denominator for coefficient in self.terms.values()))
        text = ""
        for monomial, coefficient in sorted(self.terms.items(), key=lambda term: (-len(term[0]), term[1] < 0, term[0])):
            powers = [(atom.text, len(list(repeats))) for atom, repeats in groupby(monomial)]
            factors = [base if exponent == 1 else f"{base}**{exponent}" for base, exponent in powers]
            magnitude = abs(int(coefficient * denominator))
            if magnitude != 1 or not factors:
                factors.insert(0, str(magnitude))
            sign = (" - " if coefficient < 0 else " + ") if text else "-" * (coefficient < 0)
            text += sign + "*".join(factors)
        return f"({text})//{denominator}" if denominator > 1 else text or "0"


def _collect_symbols(atom: Atom) -> frozenset[str]:
    if not atom.operands:
        return frozenset([atom.text])
    return frozenset().union(*[operand.symbols for operand in atom.operands])


def make_constant(value: Rational) -> Formula:
    return Formula({(): value})


def make_symbol(name: str) -> Formula:
    return _wrap_atom(Atom(name))


ZERO, ONE = make_constant(0), make_constant(1)


def sum_formulas(formulas: Iterable[Formula]) -> Formula:
    terms: dict[Monomial, Rational] = {}
    for formula in formulas:
        for monomial, coefficient in formula.terms.items():
            terms[monomial] = terms.get(monomial, 0) + coefficient
    return Formula(terms)


def multiply_formulas(formulas: Iterable[Formula]) -> Formula:
    constant_factor: Rational = 1
    product = ONE
    for formula in formulas:
        if formula.symbols:
            product = product * formula
        else:
            constant_factor *= formula.terms.get((), 0)
    return product * constant_factor


def make_floordiv(dividend: Formula, divisor: Formula) -> Formula:
    """Return `dividend // divisor`, with the divisible terms divided out. Raise `ZeroDivisionError` for divisor 0."""
    if not divisor:
        raise ZeroDivisionError
    if dividend.constant is not None and divisor.constant is not None:
        return make_constant(dividend.constant // divisor.constant)
    quotient_terms: dict[Monomial, Rational] = {}
    if len(divisor.terms) == 1:
        [(divisor_atoms, divisor_coefficient)] = divisor.terms.items()
        for monomial, coefficient in dividend.terms.items():
            if coefficient % divisor_coefficient == 0 and all(
                monomial.count(atom) >= divisor_atoms.count(atom) for atom in divisor_atoms
            ):
                cofactors = list(monomial)
                for atom in divisor_atoms:
                    cofactors.remove(atom)
                quotient_terms[tuple(cofactors)] = coefficient // divisor_coefficient
    quotient = Formula(quotient_terms)
    remainder = dividend - quotient * divisor
    if not remainder or (remainder.constant is not None and divisor.constant is not None):
        return quotient + (remainder.constant or 0) // (divisor.constant or 1)
    text = f"({_format_operand(remainder)}//{_format_operand(divisor)})"
    return quotient + _wrap_atom(Atom(text, "floordiv", (remainder, divisor)))


def make_minimum(a: Formula, b: Formula) -> Formula:
    """Return `min(a, b)`, simplified if the operands' order can be proved."""
    return a if is_nonnegative(b - a) else b if is_nonnegative(a - b) else _make_extremum("min", a, b)


def make_maximum(a: Formula, b: Formula) -> Formula:
    """Return `max(a, b)`, simplified if the operands' order can be proved."""
    return b if is_nonnegative(b - a) else a if is_nonnegative(a - b) else _make_extremum("max", a, b)


def make_indicator(formula: Formula) -> Formula:
    """Return a formula that is 1 where `formula >= 0`, and 0 elsewhere."""
    if is_nonnegative(formula):
        return ONE
    if is_nonnegative(-formula - 1):
        return ZERO
    positive_part = Formula({monomial: value for monomial, value in formula.terms.items() if value > 0})
    return _wrap_atom(Atom(f"({positive_part} >= {positive_part - formula})", "indicator", (formula,)))


def is_induction_variable(symbol: str) -> bool:
    """Return whether `symbol` is a loop's variable, which is named `#…` and starts at 0, rather than a size."""
    return symbol.startswith("#")


def is_nonnegative(formula: Formula, extents: Mapping[str, Formula] | None = None, depth: int = 0) -> bool:
    """Return whether `formula >= 0` can be proved. False does not imply that it can be negative.

    `extents` has the exclusive upper bounds of induction variables, outermost first. `depth` limits the recursion.
    """
    extents = extents or {}
    bounded_atoms = [atom for atom in formula.collect_atoms() if atom.operands or atom.text in extents]
    if not bounded_atoms:
        shifts = {name: make_symbol(name) + 1 for name in formula.symbols if not is_induction_variable(name)}
        terms = formula.substitute_atoms(shifts).terms
        # The formula's value is an integer, so a constant term above -1 suffices.
        return all(coefficient >= 0 if monomial else coefficient > -1 for monomial, coefficient in terms.items())
    loop_order = list(extents)

    def get_elimination_priority(atom: Atom) -> tuple[int, int, Atom]:
        loop_depths = (loop_order.index(name) for name in _collect_symbols(atom) if name in extents)
        return max(loop_depths, default=-1), len(atom.text), atom

    atom = max(bounded_atoms, key=get_elimination_priority)
    if depth > _MAX_PROOF_DEPTH or (atom.op in ("min", "max") and depth > _MAX_PROOF_DEPTH // 2):
        return False
    if atom.op in ("min", "max"):
        # The atom equals one of its operands. Either one is a lower bound of an added max or a subtracted min.
        signs = {coefficient > 0 for monomial, coefficient in formula.terms.items() if atom in monomial}
        cases = (formula.substitute_atoms({atom.text: operand}) for operand in atom.operands)
        proofs = (is_nonnegative(case, extents, depth + 2) for case in cases)
        return any(proofs) if signs == {atom.op == "max"} else all(proofs)
    bounds = _compute_bounds(atom, extents)
    if bounds is None:
        return False
    minimized_terms = [
        multiply_formulas([bounds[coefficient < 0] if factor == atom else _wrap_atom(factor) for factor in monomial])
        * coefficient
        for monomial, coefficient in formula.terms.items()
    ]
    return is_nonnegative(sum_formulas(minimized_terms), extents, depth + 1)


def _compute_bounds(atom: Atom, extents: Mapping[str, Formula]) -> tuple[Formula, Formula] | None:
    """Return the inclusive bounds of an induction variable, an indicator or a floor division, if they are known."""
    if atom.op != "floordiv":
        return ZERO, ONE if atom.operands else extents[atom.text] - 1
    dividend, divisor = atom.operands[0], atom.operands[1].constant
    if divisor is None:
        return (ZERO, dividend) if is_nonnegative(dividend, extents, _MAX_PROOF_DEPTH - 4) else None
    if divisor <= 0:
        return None
    return (dividend - (divisor - 1)) * Fraction(1, divisor), dividend * Fraction(1, divisor)


def _wrap_atom(atom: Atom) -> Formula:
    return Formula({(atom,): 1})


def _make_extremum(op: str, a: Formula, b: Formula) -> Formula:
    first, second = sorted((a, b), key=str, reverse=True)
    return _wrap_atom(Atom(f"{op}({first}, {second})", op, (first, second)))


def _format_operand(formula: Formula) -> str:
    text = str(formula)
    return text if text.isalnum() or text.isidentifier() else f"({text})"


def _substitute_atom(atom: Atom, substitutions: Mapping[str, Formula]) -> Formula:
    if atom.text in substitutions:
        return substitutions[atom.text]
    operands = [operand.substitute_atoms(substitutions) for operand in atom.operands]
    if operands == list(atom.operands):
        return _wrap_atom(atom)
    if atom.op == "indicator":
        return make_indicator(operands[0])
    return {"floordiv": make_floordiv, "min": make_minimum, "max": make_maximum}[atom.op](*operands)
