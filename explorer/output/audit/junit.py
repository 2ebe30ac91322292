"""JUnit XML: a test suite for each program, and a test case for each rule and budget."""

import re
from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from explorer.audit.budgets import BUDGET_RULE_PREFIX
from explorer.audit.results import AuditResult, Finding
from explorer.core.streams import escape_control_characters
from explorer.output.audit.summary import format_finding
from explorer.output.phrases import format_count

_INVALID_XML_CHARACTER = re.compile("[\ufffe\uffff]")
_COUNTED_TAGS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def format_junit(audit: AuditResult) -> str:
    root = Element("testsuites", name="explorer audit")
    suites = {program: SubElement(root, "testsuite", name=program) for program in audit.programs}
    findings_by_case, unknown_by_case = _group_by_case(audit.findings), _group_by_case(audit.unknown)
    cases = [
        (outcome.program, outcome.rule, outcome.reason, f"{outcome.examined:,} examined") for outcome in audit.outcomes
    ]
    cases += [
        (budget.program, BUDGET_RULE_PREFIX + budget.name, None, f"{budget.count:,} counted")
        for budget in audit.budgets
    ]
    for program, rule, skip_reason, coverage in cases:
        case = SubElement(suites[program], "testcase", classname=program, name=rule)
        findings = findings_by_case[program, rule]
        if skip_reason:
            SubElement(case, "skipped", message=f"not applicable: {skip_reason}")
            continue
        lines = [line for finding in findings for line in format_finding(finding)]
        if any(map(audit.is_failure, findings)):
            message = findings[0].message if len(findings) == 1 else format_count(len(findings), "finding")
            SubElement(case, "failure", message=message, type=findings[0].severity).text = "\n".join(lines)
            lines = []
        lines += [line for finding in unknown_by_case[program, rule] for line in format_finding(finding, "unknown")]
        SubElement(case, "system-out").text = "\n".join([coverage, *lines])
    for element in (root, *suites.values()):
        for attribute, tag in _COUNTED_TAGS.items():
            element.set(attribute, str(len(list(element.iter(tag)))))
    indent(root)
    text = _INVALID_XML_CHARACTER.sub("\ufffd", escape_control_characters(tostring(root, encoding="unicode")))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _group_by_case(findings: Sequence[Finding]) -> defaultdict[tuple[str, str], list[Finding]]:
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.program, finding.rule].append(finding)
    return groups
