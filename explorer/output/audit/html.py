"""A self-contained HTML report, without scripts or external resources."""

from collections import defaultdict
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from explorer.audit.results import AuditResult, Finding
from explorer.core.streams import escape_control_characters
from explorer.output.audit.summary import compute_rule_totals, format_location, format_provenance, format_summary_line
from explorer.queries.rules.rule import SEVERITIES

_MAX_FINDINGS_PER_RULE = 1000


def format_html(audit: AuditResult) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    sections = {"Findings": audit.findings, "Unknown": audit.unknown, "Accepted": audit.accepted}
    html = environment.get_template("report.html").render(
        audit=audit,
        summary_line=format_summary_line(audit),
        rule_totals=compute_rule_totals(audit),
        rules={rule.id: rule for rule in audit.rules},
        sections={title: _group_by_rule(findings) for title, findings in sections.items() if findings},
        format_location=format_location,
        format_provenance=format_provenance,
        max_findings=_MAX_FINDINGS_PER_RULE,
    )
    return escape_control_characters(html) + "\n"


def _group_by_rule(findings: Sequence[Finding]) -> dict[str, list[Finding]]:
    """Group `findings` by rule id, most severe first."""
    groups = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity)):
        groups[finding.rule].append(finding)
    return groups
