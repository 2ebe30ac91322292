"""Reports the findings of the process-atomic analysis."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from explorer.queries.analyses.process_atomic.analysis import analyze_process_atomic
from explorer.queries.programs.scope import Scope, resolve_scope
from explorer.queries.rules.packs.tile._findings import locate_findings
from explorer.queries.rules.rule import RuleRow

HEADER = """\
id: tile/process-atomic
title: The graph fails the checks around ProcessAtomic (SplitK)
severity: error
The pre-check and the post-check, as `explorer analyze process-atomic` runs them, each on the nearest dump to which
it applies.
"""


def select_stages(scope: Scope) -> list[Scope]:
    """Return the scope of each dump to which one of the checks applies."""
    return [
        resolve_scope(scope.database, scope.program, result.module)
        for result in analyze_process_atomic(scope)
        if result.check
    ]


def find_violations(scope: Scope, _: Mapping[str, Any]) -> Iterator[RuleRow]:
    findings = [
        replace(finding, message=f"{result.check}-check {finding.rule}: {finding.message}")
        for result in analyze_process_atomic(scope)
        for finding in result.findings
    ]
    return locate_findings(scope, findings)
