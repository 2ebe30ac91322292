"""The integer expressions of TIR functions as hash-consed terms, with the ranges of their induction variables."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import inf
from operator import itemgetter
from typing import Any

from explorer.core.database import Database
from explorer.queries.cypher.query import load_query
from explorer.queries.ir.tir.interval_arithmetic import UNBOUNDED, Interval, compute_integer_range
from explorer.queries.ir.tir.range_analysis import (
    OPERATOR_ARITIES,
    Satisfiability,
    Term,
    compute_range,
    solve_conditions,
)

INTEGER_TERMS = load_query(__package__, "integer_terms.cypher")
_FORWARDING_OPS = ("tir.var", "tir.axis", "tir.let", "tir.likely", "tir.broadcast")
_MAX_TERM_DEPTH = 150

# For an op: its order, name, constant value, dtype and operands.
# For an induction variable: its order, "induction", its name, its thread axis and its loop's bounds.
# Each operand or bound is its index, field and order.
_TermRow = tuple[int, str, Any, Any, list[tuple[int, str | None, int]]]


@dataclass(frozen=True)
class InductionVariable:
    """The variable of a loop, a thread axis or a vector's lanes. Its values satisfy `bounds` and all `constraints`."""

    name: str
    bounds: Interval
    thread_axis: str | None = None
    constraints: Sequence[Term] = ()


class TermTable:
    """The terms of one function. Equal terms are the same object. An unsupported op, such as a load, is opaque."""

    def __init__(self, rows: Sequence[_TermRow]) -> None:
        self.induction_variables: dict[Term, InductionVariable] = {}
        self._interned_terms: dict[object, Term] = {}
        self._terms_by_order: dict[int, Term] = {}
        for order, name, value, detail, operand_rows in rows:
            orders_by_field = {field: operand_order for _, field, operand_order in operand_rows}
            if name == "induction":
                self._terms_by_order[order] = self._build_induction_variable(order, value, detail, orders_by_field)
                continue
            if "value" in orders_by_field and len(operand_rows) > 1:
                operands = [self.get_term(orders_by_field["value"])]
            else:
                operands = [self.get_term(row[2]) for row in sorted(operand_rows, key=itemgetter(0))]
            self._terms_by_order[order] = self._build_expression(order, name, value, detail or "", operands)

    def get_term(self, order: int | None) -> Term:
        """Return the term of the node at `order`, or an opaque term if that node has none."""
        return self._terms_by_order.get(order or -1) or self.make_term("opaque", value=order)

    def make_term(self, op: str, *operands: Term, value: object = None) -> Term:
        if (key := (op, operands, value)) not in self._interned_terms:
            self._interned_terms[key] = Term(op, operands, value)
        return self._interned_terms[key]

    def make_constant(self, value: int) -> Term:
        return self.make_term("const", value=value)

    def get_variable_ranges(self, terms: Sequence[Term]) -> dict[Term, Interval]:
        return {variable: self.induction_variables[variable].bounds for term in terms for variable in term.variables}

    def collect_loop_constraints(self, terms: Sequence[Term]) -> list[Term]:
        """Return the constraints on the variables of `terms` and, transitively, on the variables of those."""
        constraints: dict[Term, None] = {}
        worklist = list(terms)
        for term in worklist:
            for variable in term.variables:
                for constraint in self.induction_variables[variable].constraints:
                    if constraint not in constraints:
                        constraints[constraint] = None
                        worklist.append(constraint)
        return list(constraints)

    def check_dependence(self, term: Term, variables: Collection[Term]) -> Satisfiability:
        """Return whether `term` can change its value when only `variables` and its opaque subterms change."""
        inequality = self.make_term("ne", term, self._rename_variables(term, variables, {}))
        return solve_conditions([inequality], self.get_variable_ranges([inequality])).status

    def _rename_variables(self, term: Term, variables: Collection[Term], cache: dict[Term, Term]) -> Term:
        """Return `term` with an independent copy of each opaque subterm and of each of `variables`."""
        if term not in cache:
            if term.op == "opaque" or term in variables:
                cache[term] = self.make_term(term.op, value=(term.value, "renamed"))
                if term in self.induction_variables:
                    self.induction_variables[cache[term]] = self.induction_variables[term]
            else:
                operands = (self._rename_variables(operand, variables, cache) for operand in term.operands)
                cache[term] = self.make_term(term.op, *operands, value=term.value)
        return cache[term]

    def _build_induction_variable(
        self, order: int, name: str, thread_axis: str | None, bound_orders: dict[str | None, int]
    ) -> Term:
        variable = self.make_term("variable", value=order)
        start = self.get_term(bound_orders["min"]) if "min" in bound_orders else self.make_constant(0)
        stop = self.make_term("add", start, self.get_term(bound_orders.get("extent")))
        min_start, max_start = compute_range(start, self.get_variable_ranges([start]))
        min_stop, max_stop = compute_range(stop, self.get_variable_ranges([stop]))
        constraints = []
        if min_start != max_start:
            constraints.append(self.make_term("ge", variable, start))
        if min_stop != max_stop:
            constraints.append(self.make_term("lt", variable, stop))
        if "step" in bound_orders:
            offset = self.make_term("sub", variable, start)
            remainder = self.make_term("floormod", offset, self.get_term(bound_orders["step"]))
            constraints.append(self.make_term("eq", remainder, self.make_constant(0)))
        bounds = min_start, max(min_start, max_stop - 1)
        self.induction_variables[variable] = InductionVariable(name, bounds, thread_axis, constraints)
        return variable

    def _build_expression(self, order: int, name: str, value: object, dtype: str, operands: list[Term]) -> Term:
        # `order` has no term yet, so `get_term(order)` is opaque.
        op = name.removeprefix("tir.").replace("if_then_else", "select")
        if op == "const" and isinstance(value, int):
            return self.make_constant(int(value))
        if not operands or max(operand.depth for operand in operands) > _MAX_TERM_DEPTH:
            return self.get_term(order)
        if name in _FORWARDING_OPS:
            return operands[0]
        if op == "ramp" and len(operands) > 1 and (lane_count := dtype.partition("x")[2]).isdigit():
            lane = self.make_term("variable", value=("lane", lane_count))
            self.induction_variables[lane] = InductionVariable("lane", (0, int(lane_count) - 1))
            return self.make_term("add", operands[0], self.make_term("mul", operands[1], lane))
        if op != "cast" and len(operands) != OPERATOR_ARITIES.get(op):
            return self.get_term(order)
        term = operands[0] if op == "cast" else self.make_term(op, *operands)
        # A narrow or unsigned type may wrap around.
        if op == "cast" or dtype.startswith(("uint", "int8", "int16")):
            low, high = compute_range(term, self.get_variable_ranges([term]))
            minimum, maximum = _get_representable_range(dtype)
            return term if minimum <= low and high <= maximum else self.get_term(order)
        return term


def fetch_term_tables(database: Database, function_ids: Collection[int]) -> dict[int, TermTable]:
    """Return the terms of each PrimFunc among `function_ids`, by its id."""
    if not function_ids:
        return {}
    functions = INTEGER_TERMS.fetch_all(database, tuple[int, list[_TermRow]], units=list(function_ids))
    return {function_id: TermTable(rows) for function_id, rows in functions}


def _get_representable_range(dtype: str) -> Interval:
    """Return the values that do not wrap around in `dtype`. A type of 32 bits or more is assumed not to overflow."""
    prefix, _, bit_width = dtype.partition("x")[0].partition("int")
    if not bit_width.isdigit():
        return 0, 1
    if int(bit_width) >= 32:
        return (0, inf) if prefix == "u" else UNBOUNDED
    return compute_integer_range(int(bit_width), is_unsigned=prefix == "u")
