"""Conversion of TIR's integer expressions to formulas, and of its conditions to signed sums of conjunctions."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress

from explorer.queries.ir.tir.expression_tree import TreeNode
from explorer.queries.ir.tir.interval_arithmetic import compute_integer_range
from explorer.queries.ir.tir.operators import COMPARISON_OPS
from explorer.queries.symbolic.formula import (
    ZERO,
    Formula,
    is_nonnegative,
    make_constant,
    make_floordiv,
    make_maximum,
    make_minimum,
    make_symbol,
)

# A condition in inclusion-exclusion form. Each case is a sign and its constraints, and it holds where all of those are
# at least 0. The signs of the cases that hold sum to 1 if the condition is true, and to 0 if it is false.
Predicate = list[tuple[int, tuple[Formula, ...]]]
ALWAYS_TRUE: Predicate = [(1, ())]
_MAX_CASE_COUNT = 64
_FORMULA_OPERATORS: dict[str, Callable[[Formula, Formula], Formula]] = {
    "add": Formula.__add__,
    "sub": Formula.__sub__,
    "mul": Formula.__mul__,
    "min": make_minimum,
    "max": make_maximum,
    "floordiv": make_floordiv,
    "floormod": lambda a, b: a - make_floordiv(a, b) * b,
}
_NARROW_DTYPE = re.compile(r"bool|u?int(?:[1-8]|16)")


class IndexConverter:
    """Converts the expressions of one function, and caches the results.

    The caller updates `bindings` and `extents` during its traversal. `bindings` has the value of each variable in
    scope, by the order of its definition.
    """

    def __init__(self, sizes: Mapping[str, Formula], extents: Mapping[str, Formula]) -> None:
        self.bindings: dict[int, Formula | TreeNode | None] = {}
        self._sizes, self._extents = sizes, extents
        self._formula_cache: dict[TreeNode, Formula | None] = {}
        self._predicate_cache: dict[TreeNode, Predicate | None] = {}

    def resolve_size(self, name: str) -> Formula:
        """Return the value that was supplied for the dynamic size `name`, or else its symbol."""
        return self._sizes[name] if name in self._sizes else make_symbol(name)

    def to_formula(self, node: TreeNode) -> Formula | None:
        """Return `node` as a formula, or None if it is data-dependent, unsupported or may overflow its dtype."""
        if node not in self._formula_cache:
            self._formula_cache[node] = None  # Ends the recursion for a local that is computed from itself.
            with suppress(ArithmeticError):
                formula = self._build_formula(node)
                self._formula_cache[node] = None if formula is None or self._may_overflow(node, formula) else formula
        return self._formula_cache[node]

    def to_predicate(self, node: TreeNode) -> Predicate | None:
        """Return the condition `node` as a predicate, or None if it is data-dependent or has too many cases."""
        if node not in self._predicate_cache:
            self._predicate_cache[node] = None
            self._predicate_cache[node] = self._build_predicate(node)
        return self._predicate_cache[node]

    def _may_overflow(self, node: TreeNode, value: Formula) -> bool:
        if node.name in ("var", "load") or not _NARROW_DTYPE.fullmatch(dtype := node.dtype or ""):
            return False
        bit_width = int(dtype.partition("int")[2] or 1)
        minimum, maximum = compute_integer_range(bit_width, is_unsigned=not dtype.startswith("int"))
        return not all(is_nonnegative(margin, self._extents) for margin in (value - minimum, -value + maximum))

    def _make_truncdiv(self, dividend: Formula, divisor: Formula) -> Formula | None:
        """Return the quotient rounded toward zero, or None if `divisor` may be negative."""
        if not is_nonnegative(divisor, self._extents):
            return None
        if is_nonnegative(dividend, self._extents):
            return make_floordiv(dividend, divisor)
        positive_part, negative_part = make_maximum(dividend, ZERO), make_maximum(-dividend, ZERO)
        return make_floordiv(positive_part, divisor) - make_floordiv(negative_part, divisor)

    def _build_formula(self, node: TreeNode) -> Formula | None:
        if "float" in (node.dtype or ""):
            return None
        match node.name:
            case "const":
                return make_constant(int(node.detail)) if isinstance(node.detail, int) else None
            case "var" | "load":
                definition = node.detail[0] if node.name == "var" else node.detail
                if definition not in self.bindings:
                    return self.resolve_size(node.detail[2]) if node.name == "var" and node.dtype != "handle" else None
                value = self.bindings[definition]
                return self.to_formula(value) if isinstance(value, TreeNode) else value
            case "cast" | "likely":
                return self.to_formula(node.children[0]) if node.children else None
        operands = [self.to_formula(child) for child in node.children]
        if len(operands) != 2 or operands[0] is None or operands[1] is None:
            return None
        a, b = operands[0], operands[1]
        if node.name in _FORMULA_OPERATORS:
            return _FORMULA_OPERATORS[node.name](a, b)
        if node.name in ("div", "mod"):
            quotient = self._make_truncdiv(a, b)
            return quotient if node.name == "div" or quotient is None else a - quotient * b
        if b.constant is None or b.constant < 0:
            return None
        if node.name in ("shift_left", "shift_right") and b.constant < 64:
            multiplier = make_constant(2**b.constant)
            return a * multiplier if node.name == "shift_left" else make_floordiv(a, multiplier)
        is_low_bit_mask = node.name == "bitwise_and" and b.constant & (b.constant + 1) == 0
        return _FORMULA_OPERATORS["floormod"](a, b + 1) if is_low_bit_mask else None

    def _build_predicate(self, node: TreeNode) -> Predicate | None:
        if node.name == "const":
            return ALWAYS_TRUE if node.detail else []
        if node.name in ("var", "load"):
            value = self.bindings.get(node.detail[0] if node.name == "var" else node.detail)
            return self.to_predicate(value) if isinstance(value, TreeNode) else None
        if node.name in COMPARISON_OPS:
            a, b = (self.to_formula(child) for child in node.children)
            return None if a is None or b is None else _make_comparison(node.name, a - b)
        if node.name not in ("and", "or", "not", "likely") or not node.children:
            return None
        left = self.to_predicate(node.children[0])
        right = self.to_predicate(node.children[-1]) if node.children[1:] else ALWAYS_TRUE
        if left is None or right is None or (conjunction := conjoin_predicates(left, right)) is None:
            return None
        if node.name == "or":
            return [*left, *right, *((-sign, constraints) for sign, constraints in conjunction)]
        return negate_predicate(left) if node.name == "not" else conjunction


def _make_comparison(op: str, difference: Formula) -> Predicate:
    """Return the predicate that compares `difference` with 0."""
    if op == "ne":
        return negate_predicate([(1, (difference, -difference))])
    constraints = {
        "ge": (difference,),
        "gt": (difference - 1,),
        "le": (-difference,),
        "lt": (-difference - 1,),
        "eq": (difference, -difference),
    }
    return [(1, constraints[op])]


def conjoin_predicates(left: Predicate, right: Predicate) -> Predicate | None:
    """Return the conjunction, or None if it would have more than `_MAX_CASE_COUNT` cases."""
    if len(left) * len(right) > _MAX_CASE_COUNT:
        return None
    return [
        (left_sign * right_sign, (*left_constraints, *right_constraints))
        for left_sign, left_constraints in left
        for right_sign, right_constraints in right
    ]


def negate_predicate(predicate: Predicate) -> Predicate:
    match predicate:
        case [(1, (constraint,))]:
            return [(1, (-constraint - 1,))]
    return [*ALWAYS_TRUE, *((-sign, constraints) for sign, constraints in predicate)]
