"""Reports reduction axes that depend on the variable of a parallel or vectorized loop."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from explorer.queries.cypher.query import load_query
from explorer.queries.ir.tir.range_analysis import Satisfiability
from explorer.queries.ir.tir.symbolic_terms import fetch_term_tables
from explorer.queries.programs.scope import Scope
from explorer.queries.rules.rule import RuleRow

HEADER = """\
id: tir/parallel-reduction
title: A reduction axis is bound to a parallel or vectorized loop
severity: error
examines: tir.axis
The iterations race to update one element. A loop that is bound to threads is exempt, since TVM lowers that to a
cross-thread reduction. So is one whose variable cancels out of the axis. rfactor makes the axis spatial.
"""
REDUCTIONS = load_query(__package__, "_reductions.cypher")


class _ReductionAxis(NamedTuple):
    function_id: int
    element_id: str
    order: int
    loop_variable_order: int
    message: str | None


def find_violations(scope: Scope, _: Mapping[str, Any]) -> Iterator[RuleRow]:
    axes = REDUCTIONS.fetch_all(scope.database, _ReductionAxis, units=scope.unit_ids)
    term_tables = fetch_term_tables(scope.database, {axis.function_id for axis in axes})
    for axis in axes:
        terms = term_tables[axis.function_id]
        dependence = terms.check_dependence(terms.get_term(axis.order), [terms.get_term(axis.loop_variable_order)])
        if dependence is not Satisfiability.UNSATISFIABLE:
            yield RuleRow(axis.element_id, axis.message, is_unknown=dependence is Satisfiability.STEP_LIMIT_EXCEEDED)
