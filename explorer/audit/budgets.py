"""Limits on the number of ops with a name, or of findings of a rule, in a program."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from explorer.audit.baseline import ProgramRecord
from explorer.audit.results import Budget, Finding
from explorer.audit.settings import BudgetLimit
from explorer.core.errors import QuestionError
from explorer.queries.rules.op_counts import ScopeOpCounts

BUDGET_RULE_PREFIX = "budget/"


def resolve_limits(
    program: str, requested: Mapping[str, BudgetLimit], records: Sequence[ProgramRecord], *, is_recording: bool
) -> dict[str, int | None]:
    """Return the limit of each budget that is requested or has a count in the baseline. None means to record it."""
    counts = records[0].counts if len(records) == 1 else {}
    limits: dict[str, int | None] = dict.fromkeys(counts) if is_recording else {**counts}
    for name, limit in requested.items():
        if limit != "baseline":
            limits[name] = limit
        elif is_recording:
            limits[name] = None
        elif name not in counts:
            raise QuestionError(
                f"The budget for {name} has no limit, and no baseline has a count of it for {program}.\n"
                f"Record it with --budget {name} --write-baseline FILE, or give a limit: --budget {name}=4"
            )
    return limits


def evaluate_budgets(
    program: str,
    limits: Mapping[str, int | None],
    findings: Sequence[Finding],
    executed_rule_ids: Collection[str],
    op_counts: ScopeOpCounts,
) -> tuple[list[Budget], list[Finding]]:
    """Return the budgets with their counts, and `findings` with those of a rule within its budget marked accepted."""
    budgets = []
    for name, limit in limits.items():
        if name in executed_rule_ids:
            budgets.append(Budget(name, program, sum(finding.rule == name for finding in findings), limit))
        elif "/" not in name:  # A name with a slash is a rule that did not run, which has no count.
            budgets.append(Budget(name, program, op_counts.count_ops([name]), limit))
    satisfied = {budget.name for budget in budgets if not budget.exceeded}
    return budgets, [
        replace(finding, accepted="budget") if finding.rule in satisfied and not finding.accepted else finding
        for finding in findings
    ]


def create_budget_finding(budget: Budget, file: str | None) -> Finding:
    """Return the error that reports an exceeded budget."""
    excess = budget.count - (budget.limit or 0)
    message = f"{budget.count:,} {budget.name}, which is {excess:,} over the budget of {budget.limit:,}"
    rule_id = BUDGET_RULE_PREFIX + budget.name
    return Finding(rule_id, "error", message, budget.program, budget.program, file=file, fingerprint=rule_id)
