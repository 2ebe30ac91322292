"""Reports barriers whose execution depends on a thread index."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from explorer.queries.cypher.query import load_query
from explorer.queries.ir.tir.range_analysis import Satisfiability
from explorer.queries.ir.tir.symbolic_terms import fetch_term_tables
from explorer.queries.programs.scope import Scope
from explorer.queries.rules.rule import RuleRow

HEADER = """\
id: tir/divergent-barrier
title: Only some of a block's threads reach a barrier
severity: error
examines: tir.tvm_storage_sync
The barrier is under a condition, or in a loop whose extent, depends on threadIdx, so the kernel can hang. A condition
that has the same value for every thread of a block is exempt, and so is a warp-level barrier.
"""
BARRIERS = load_query(__package__, "_barriers.cypher")


class _GuardedBarrier(NamedTuple):
    """A barrier, and one enclosing statement whose condition or extent uses the index of `thread_axis`."""

    function_id: int
    element_id: str
    condition_order: int
    statement_name: str
    statement_line: int | None
    thread_axis: str


def find_violations(scope: Scope, _: Mapping[str, Any]) -> Iterator[RuleRow]:
    barriers = BARRIERS.fetch_all(scope.database, _GuardedBarrier, units=scope.unit_ids)
    term_tables = fetch_term_tables(scope.database, {barrier.function_id for barrier in barriers})
    rows: dict[str, RuleRow] = {}
    for barrier in barriers:
        terms, element_id = term_tables[barrier.function_id], barrier.element_id
        thread_indices = [
            term
            for term, variable in terms.induction_variables.items()
            if (variable.thread_axis or "").startswith("threadIdx")
        ]
        divergence = terms.check_dependence(terms.get_term(barrier.condition_order), thread_indices)
        if divergence is not Satisfiability.UNSATISFIABLE and (element_id not in rows or rows[element_id].is_unknown):
            subject = "the extent of the loop" if barrier.statement_name == "tir.for" else "the condition"
            location = f"on line {barrier.statement_line}" if barrier.statement_line else "around it"
            message = f"{subject} {location} depends on {barrier.thread_axis}, so some threads skip this barrier"
            rows[element_id] = RuleRow(element_id, message, is_unknown=divergence is Satisfiability.STEP_LIMIT_EXCEEDED)
    yield from rows.values()
