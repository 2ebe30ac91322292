"""The totals and sentences that all audit report formats share."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from explorer.audit.results import AuditResult, Finding, Outcome
from explorer.output.phrases import format_count, truncate_line
from explorer.queries.rules.rule import SEVERITIES

_MAX_TEXT_LENGTH = 160


@dataclass(frozen=True)
class RuleTotal:
    """One rule's counts over all programs. `findings` excludes accepted ones. `reason` is set if it applied to none."""

    rule: str
    examined: int
    findings: int
    accepted: int
    unknown: int
    reason: str | None


def compute_rule_totals(audit: AuditResult) -> list[RuleTotal]:
    outcomes_by_rule: defaultdict[str, list[Outcome]] = defaultdict(list)
    for outcome in audit.outcomes:
        outcomes_by_rule[outcome.rule].append(outcome)
    accepted_counts = Counter(finding.rule for finding in audit.accepted)
    return [
        RuleTotal(
            rule,
            sum(outcome.examined for outcome in outcomes),
            sum(outcome.findings for outcome in outcomes) - accepted_counts[rule],
            accepted_counts[rule],
            sum(outcome.unknown for outcome in outcomes),
            outcomes[0].reason if all(outcome.reason for outcome in outcomes) else None,
        )
        for rule, outcomes in outcomes_by_rule.items()
    ]


def format_summary_line(audit: AuditResult) -> str:
    if not audit.examined:
        return "Nothing was examined: no rule applies."
    counts = Counter(finding.severity for finding in audit)
    clauses = [format_count(counts[severity], severity) for severity in reversed(SEVERITIES) if counts[severity]]
    clauses = clauses or ["No new findings" if audit.accepted else "No findings"]
    clauses += [f"{len(audit.accepted):,} accepted"] if audit.accepted else []
    clauses += [f"{len(audit.unknown):,} unknown"] if audit.unknown else []
    clauses += [f"{audit.fixed:,} fixed since the baseline"] if audit.fixed else []
    programs = audit.programs[0] if len(audit.programs) == 1 else format_count(len(audit.programs), "program")
    applicable_count = sum(total.reason is None for total in compute_rule_totals(audit))
    return f"{', '.join(clauses)}. {format_count(applicable_count, 'rule')} examined {programs}."


def format_location(finding: Finding) -> str:
    """Return `file:line`, which editors can open, or the finding's place if it has no line."""
    return f"{finding.file}:{finding.line}" if finding.file and finding.line else finding.place


def format_provenance(finding: Finding) -> str:
    """Return the finding's function, its source location, and the pass that introduced it."""
    clauses = [f"in @{finding.function}"] if finding.function else []
    clauses += [f"from {finding.loc}"] if finding.loc else []
    if finding.pass_ or finding.pass_note:
        pass_clause = finding.pass_ and f"introduced by {finding.pass_}"
        clauses.append(" ".join(filter(None, [pass_clause, finding.pass_note, f"(module {finding.since})"])))
    return ", ".join(clauses)


def format_finding(finding: Finding, severity: str | None = None) -> Iterator[str]:
    """Yield a compiler-style diagnostic. `severity` overrides that of the finding."""
    yield f"{format_location(finding)}: {severity or finding.severity}: {finding.message} [{finding.rule}]"
    if finding.text:
        yield f"    {truncate_line(finding.text, _MAX_TEXT_LENGTH)}"
    if provenance := format_provenance(finding):
        yield f"    {provenance}"
