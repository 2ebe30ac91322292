"""Reports loads and stores whose index is provably out of range in some iteration."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from explorer.queries.cypher.query import load_query
from explorer.queries.ir.tir.interval_arithmetic import Interval
from explorer.queries.ir.tir.range_analysis import Satisfiability, Term, compute_range, solve_conditions
from explorer.queries.ir.tir.symbolic_terms import TermTable, fetch_term_tables
from explorer.queries.programs.scope import Scope
from explorer.queries.rules.rule import RuleRow

HEADER = """\
id: tir/out-of-bounds
title: A load or store is outside its buffer
severity: error
examines: tir.load, tir.store
A finding gives values of the loop variables that satisfy every enclosing T.where, if, if_then_else and Select, and
for which an index is out of range, in a match_buffer region or in its source buffer. If a size, an index or a condition
is known only at run time, the result is unknown, and is reported once per function.
A Select is assumed to guard its branches, although some targets evaluate both.
"""
ACCESSES = load_query(__package__, "_accesses.cypher")
_UNKNOWN_EXTENT = -1


class _BoundsCheck(NamedTuple):
    """The condition `0 <= index_term < extent` on one axis of `buffer`. `axis` is None if the buffer has rank 1."""

    buffer: str
    axis: int | None
    index_term: Term
    extent: int


class _BufferAccess(NamedTuple):
    """A load or a store, as _accesses.cypher returns it. Expressions are identified by their orders.

    `storage_bytes` is set only for a flattened view. Each of `guards` is an expression, with "true" or "false" for a
    condition and "extent" for a loop's extent. Each of `source_regions` is the name and shape of a match_buffer's
    source, and the region's offsets in it.
    """

    element_id: str
    is_store: bool
    buffer: str
    shape: list[int] | None
    buffer_bytes: int | None
    storage_bytes: int | None
    index_orders: list[int]
    guards: list[tuple[int | None, str]]
    source_regions: list[tuple[str, list[int], list[int]]]

    @property
    def extents(self) -> list[int]:
        """The exclusive upper bound of each index, or `_UNKNOWN_EXTENT`."""
        if self.shape is None or len(self.shape) != len(self.index_orders):
            return [_UNKNOWN_EXTENT] * len(self.index_orders)
        if self.storage_bytes is None or len(self.shape) > 1:
            return self.shape
        if not self.buffer_bytes or self.storage_bytes < 0:
            return [_UNKNOWN_EXTENT]
        return [max(self.shape[0], self.storage_bytes * self.shape[0] // self.buffer_bytes)]


class _FunctionAccesses(NamedTuple):
    function_id: int
    element_id: str
    has_early_exit: bool
    accesses: list[_BufferAccess]


def find_violations(scope: Scope, _: Mapping[str, Any]) -> Iterator[RuleRow]:
    functions = ACCESSES.fetch_all(scope.database, _FunctionAccesses, units=scope.unit_ids)
    term_tables = fetch_term_tables(scope.database, [function.function_id for function in functions])
    for function_id, element_id, has_early_exit, accesses in functions:
        rows = [row for access in accesses if (row := _check_access(access, term_tables[function_id]))]
        # A break or an early return may prevent the offending iteration from running.
        proven_rows = [row for row in rows if not row.is_unknown and not has_early_exit]
        yield from proven_rows
        if unknown_count := len(rows) - len(proven_rows):
            message = f"{unknown_count} of {len(accesses)} accesses depend on run-time values"
            yield RuleRow(element_id, message, is_unknown=True)


def _check_access(access: _BufferAccess, terms: TermTable) -> RuleRow | None:
    """Return a row if `access` is out of bounds, an `unknown` row if it may be, and None if it is in bounds."""
    guards = [_build_guard(terms, order, kind) for order, kind in access.guards]
    is_undecided = False
    for bounds_check in _generate_bounds_checks(access, terms):
        index, extent = bounds_check.index_term, bounds_check.extent
        low, high = compute_range(index, terms.get_variable_ranges([index]))
        if low >= 0 and high < extent:
            continue
        if extent < 0 or index.has_opaque_part:
            is_undecided = True
            continue
        underflow = terms.make_term("lt", index, terms.make_constant(0))
        overflow = terms.make_term("ge", index, terms.make_constant(extent))
        loop_constraints = terms.collect_loop_constraints([*guards, index])
        conditions = [*guards, *loop_constraints, terms.make_term("or", underflow, overflow)]
        result = solve_conditions(conditions, terms.get_variable_ranges(conditions))
        if result.witness is not None:
            return RuleRow(access.element_id, _format_message(access, bounds_check, result.witness, terms))
        is_undecided |= result.status is not Satisfiability.UNSATISFIABLE
    return RuleRow(access.element_id, is_unknown=True) if is_undecided else None


def _generate_bounds_checks(access: _BufferAccess, terms: TermTable) -> Iterator[_BoundsCheck]:
    """Yield the checks on the accessed buffer, then those on each match_buffer source, innermost first."""
    indices = [terms.get_term(order) for order in access.index_orders]
    yield from _generate_axis_checks(access.buffer, indices, access.extents)
    for source, shape, offset_orders in access.source_regions:
        if not len(indices) <= len(offset_orders) == len(shape):
            yield _BoundsCheck(source, None, terms.get_term(None), _UNKNOWN_EXTENT)
            return
        # A match_buffer may omit leading axes.
        padded_indices = [terms.make_constant(0)] * (len(offset_orders) - len(indices)) + indices
        indices = [
            terms.make_term("add", terms.get_term(offset_order), index)
            for offset_order, index in zip(offset_orders, padded_indices, strict=True)
        ]
        yield from _generate_axis_checks(source, indices, shape)


def _generate_axis_checks(buffer: str, indices: Sequence[Term], extents: Sequence[int]) -> Iterator[_BoundsCheck]:
    for axis, (index, extent) in enumerate(zip(indices, extents, strict=True)):
        yield _BoundsCheck(buffer, axis if len(indices) > 1 else None, index, extent)


def _build_guard(terms: TermTable, order: int | None, kind: str) -> Term:
    term = terms.get_term(order)
    if kind == "extent":
        # A loop over a dynamic size is assumed to run.
        return terms.make_constant(1) if term.has_opaque_part else terms.make_term("gt", term, terms.make_constant(0))
    return term if kind == "true" else terms.make_term("not", term)


def _format_message(
    access: _BufferAccess, bounds_check: _BoundsCheck, witness: Mapping[Term, Interval], terms: TermTable
) -> str:
    buffer, axis, index, extent = bounds_check
    verb = "writes" if access.is_store else "reads"
    index_value, _ = compute_range(index, witness)
    axis_text = "" if axis is None else f" of axis {axis}"
    message = f"{verb} {buffer} at index {index_value}{axis_text}, whose size is {extent}"
    assignments = [f"{terms.induction_variables[term].name} = {witness[term][0]}" for term in index.variables]
    return f"{message}, when {', '.join(assignments)}" if assignments else message
