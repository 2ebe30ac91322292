"""The audit report for a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from textwrap import wrap

from explorer.audit.results import AuditResult, Finding
from explorer.output.audit.summary import compute_rule_totals, format_finding, format_summary_line
from explorer.output.tabular import escape_line, format_table

_MAX_FINDINGS_PER_RULE = 20
_MAX_UNKNOWN_PER_RULE = 3
_WRAP_WIDTH = 110


def format_text(audit: AuditResult, *, show_all: bool = False) -> str:
    """Unless `show_all` is set, only the first findings of each rule in each program are listed."""
    lines = [
        *_format_findings(audit.findings, None, None if show_all else _MAX_FINDINGS_PER_RULE),
        *_format_findings(audit.unknown, "unknown", None if show_all else _MAX_UNKNOWN_PER_RULE),
    ]
    return "".join(f"{line}\n" for line in [*map(escape_line, lines), *[""] * bool(lines), *format_summary(audit)])


def format_summary(audit: AuditResult) -> Iterator[str]:
    """Yield the counts of each rule, the budgets, the rules that were not applicable, and the summary line."""
    columns = ["rule", "examined", "findings", *["accepted"] * bool(audit.accepted), *["unknown"] * bool(audit.unknown)]
    rule_totals = compute_rule_totals(audit)
    if applicable := [total for total in rule_totals if total.reason is None]:
        yield format_table(columns, [[getattr(total, column) for column in columns] for total in applicable]) + "\n"
    if audit.budgets:
        rows = [
            [budget.name, budget.program, budget.count, budget.limit, "exceeded" if budget.exceeded else ""]
            for budget in audit.budgets
        ]
        yield format_table(["budget", "program", "count", "limit", ""], rows) + "\n"
    rules_by_reason = defaultdict(list)
    for total in rule_totals:
        if total.reason:
            rules_by_reason[total.reason].append(total.rule)
    if rules_by_reason:
        yield "Not applicable:"
        for reason, rules in rules_by_reason.items():
            text = escape_line(f"{', '.join(rules)}: {reason}")
            yield from wrap(text, _WRAP_WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
        yield ""
    yield escape_line(format_summary_line(audit))


def _format_findings(findings: Sequence[Finding], severity: str | None, max_count: int | None) -> Iterator[str]:
    counts: Counter[tuple[str, str | None]] = Counter()
    for finding in findings:
        # Unknown cases are not findings, so their limit applies to the whole audit rather than to each program.
        counts[key := (finding.rule, None if severity else finding.program)] += 1
        if max_count is None or counts[key] <= max_count:
            yield from format_finding(finding, severity)
    for (rule, program), count in counts.items():
        if max_count is not None and count > max_count:
            qualifier = f"in {program}" if program else "that are unknown"
            yield f"… and {count - max_count:,} more of {rule} {qualifier}. --all lists them."
