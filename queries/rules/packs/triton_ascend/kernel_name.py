"""The rule form of the kernel-fallback analysis."""

from collections.abc import Iterator, Mapping
from typing import Any

from explorer.queries.analyses.kernel_fallback.analysis import DEFAULT_BLOCKLIST, analyze_kernel_fallback
from explorer.queries.cypher.query import load_query
from explorer.queries.programs.scope import Scope
from explorer.queries.rules.rule import Parameter, RuleRow

HEADER = """\
id: triton-ascend/kernel-name
title: The dynamic CV pipeline gives up on a kernel with this name
severity: warning
This is AnalyzeName, as `explorer analyze kernel-fallback` decides it. A tt.func is reported too, since it matches once
it is lowered. A module that has already fallen back is left to triton-ascend/fell-back.
"""
PARAMETERS = (Parameter("names", list(DEFAULT_BLOCKLIST), "upstream's list, which changes often"),)
FUNCTIONS_BY_NAME = load_query(__package__, "_functions_by_name.cypher")


def find_violations(scope: Scope, parameters: Mapping[str, Any]) -> Iterator[RuleRow]:
    """Yield a row for each kernel whose name makes its module fall back, now or once it is lowered."""
    names = parameters["names"]
    results = [result for result in analyze_kernel_fallback(scope, names) if result.matched or result.will_match]
    if not results:
        return
    functions = FUNCTIONS_BY_NAME.fetch_value(
        scope.database, list[tuple[str, int | None, str]], units=scope.unit_ids, names=names
    )
    element_ids = {(name, line): element_id for name, line, element_id in functions}
    for result in results:
        op_name = "func.func" if result.matched else "tt.func"
        effect = "falls back" if result.matched else "will fall back once it is lowered"
        for kernel in result.listed:
            if kernel.op == op_name:
                message = f"@{kernel.name} is on AnalyzeName's list, so the module {effect}"
                yield RuleRow(element_ids[kernel.name, kernel.line], message)
