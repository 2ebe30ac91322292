"""A symbolic count that may be exact, an upper bound, a lower bound or unknown."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from explorer.core.errors import QuestionError
from explorer.queries.symbolic.formula import ZERO, Formula, make_constant, sum_formulas


@dataclass(frozen=True)
class BoundedCount:
    """A count, whose `formula` is None if it is unknown.

    `may_be_less` and `may_be_more` compare the actual count with `formula`. `notes` give the reasons.
    """

    formula: Formula | None = ZERO
    may_be_less: bool = False
    may_be_more: bool = False
    notes: tuple[str, ...] = ()

    @property
    def bound(self) -> str:
        """One of "exact", "at most", "at least" and "unknown"."""
        if self.formula is None or (self.may_be_less and self.may_be_more):
            return "unknown"
        return "at most" if self.may_be_less else "at least" if self.may_be_more else "exact"

    @property
    def display_value(self) -> int | str | None:
        """An integer, or the formula as a Python expression. None if `bound` is "unknown"."""
        if self.formula is None or self.bound == "unknown":
            return None
        return str(self.formula) if self.formula.constant is None else self.formula.constant

    def evaluate_at_size(self, size: int) -> int:
        """Return the value with every symbol set to `size`, or -1 if there is none, so that it ranks last."""
        if self.formula is None:
            return -1
        try:
            return self.formula.substitute_atoms(dict.fromkeys(self.formula.symbols, make_constant(size))).constant or 0
        except ZeroDivisionError:
            return -1

    def __mul__(self, factor: Formula) -> "BoundedCount":
        formula = None if self.formula is None else self.formula * factor
        return BoundedCount(formula, self.may_be_less, self.may_be_more, self.notes)


def sum_counts(counts: Iterable[BoundedCount]) -> BoundedCount:
    """Return the sum, which is unknown if any addend is. It has the notes of all addends, each once."""
    addends = list(counts)
    formulas = [count.formula for count in addends if count.formula is not None]
    return BoundedCount(
        sum_formulas(formulas) if len(formulas) == len(addends) else None,
        any(count.may_be_less for count in addends),
        any(count.may_be_more for count in addends),
        tuple(dict.fromkeys(note for count in addends for note in count.notes)),
    )


def to_size_formulas(sizes: Mapping[str, int] | None) -> dict[str, Formula]:
    """Return the user's values for dynamic sizes as constants. Raise `QuestionError` for an invalid value."""
    for name, value in (sizes or {}).items():
        if type(value) is not int or not 0 <= value < 2**63:
            raise QuestionError(f"The size {name} must be a non-negative integer below 2**63; got {value!r}.")
    return {name: make_constant(value) for name, value in (sizes or {}).items()}
