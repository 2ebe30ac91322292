"""Conversion of the findings of the process-atomic analysis to rule rows."""

from collections.abc import Iterator, Sequence

from explorer.queries.analyses.process_atomic.cycles import FunctionCycles
from explorer.queries.analyses.process_atomic.findings import ProcessAtomicFinding, make_cycle_finding
from explorer.queries.cypher.query import load_query
from explorer.queries.node_selectors.resolver import fetch_units
from explorer.queries.programs.scope import Scope
from explorer.queries.rules.rule import RuleRow

FINDING_NODES = load_query(__package__, "_finding_nodes.cypher")


def locate_findings(scope: Scope, findings: Sequence[ProcessAtomicFinding]) -> Iterator[RuleRow]:
    """Yield a row for each finding, on its op or, if it has none, on its function."""
    if not findings:
        return
    functions = FINDING_NODES.fetch_value(
        scope.database,
        list[tuple[str, str, list[tuple[int, str]]]],
        units=scope.unit_ids,
        functions=list({finding.function for finding in findings}),
        magics=[finding.op for finding in findings],
    )
    element_ids = {name: dict([(None, function_element_id), *ops]) for name, function_element_id, ops in functions}
    for finding in findings:
        yield RuleRow(element_ids[finding.function][finding.op], finding.message)


def locate_cycles(scope: Scope, cycles: FunctionCycles) -> Iterator[RuleRow]:
    """Yield a row on the first op of each cycle."""
    names = {unit.id: unit.symbol or "" for unit in fetch_units(scope)} if cycles else {}
    return locate_findings(scope, [make_cycle_finding(names[function_id], cycle) for function_id, cycle in cycles])
