"""SARIF 2.1.0, for code scanning."""

import json
import re
from collections import Counter
from importlib.metadata import version
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from explorer.audit.budgets import BUDGET_RULE_PREFIX
from explorer.audit.results import AuditResult, Finding
from explorer.core.serialization import to_json_value
from explorer.output.audit.summary import compute_rule_totals, format_provenance

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_SOURCE_LOCATION = re.compile(r"(.+?):([1-9]\d{0,8})(?::(\d{1,9}))?")


def format_sarif(audit: AuditResult) -> str:
    """Accepted findings become suppressed results. Unknown cases become notifications, which raise no alert."""
    rules = [_build_rule(rule.id, rule.title, rule.description, rule.severity) for rule in audit.rules]
    for name in dict.fromkeys(budget.name for budget in audit.budgets):
        rules.append(
            _build_rule(BUDGET_RULE_PREFIX + name, f"There are more {name} than the budget allows", "", "error")
        )
    rule_indices = {rule["id"]: index for index, rule in enumerate(rules)}
    occurrences: Counter[tuple[str, str]] = Counter()
    results = []
    for finding in [*audit.accepted, *audit.findings]:
        occurrences[key := (finding.program, finding.fingerprint)] += 1
        results.append(_build_result(finding, rule_indices[finding.rule], occurrences[key]))
    notifications = [
        {
            "level": "note",
            "message": _build_message(f"Unknown: {finding.message}"),
            "associatedRule": {"id": finding.rule},
            "locations": [_build_location(finding)],
        }
        for finding in audit.unknown
    ] + [{"level": "warning", "message": _build_message(note)} for note in audit.notes]
    run = {
        "tool": {"driver": {"name": "explorer", "version": version("explorer-ir"), "rules": rules}},
        "invocations": [{"executionSuccessful": audit.examined, "toolExecutionNotifications": notifications}],
        "results": results,
        "properties": {"summary": to_json_value(compute_rule_totals(audit))},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _build_rule(rule_id: str, title: str, description: str, severity: str) -> dict[str, Any]:
    full_description = {"text": " ".join(description.split()) or title}
    return {
        "id": rule_id,
        "shortDescription": {"text": title},
        "defaultConfiguration": {"level": severity},
        "fullDescription": full_description,
        "help": full_description,
    }


def _build_result(finding: Finding, rule_index: int, occurrence: int) -> dict[str, Any]:
    provenance = format_provenance(finding)
    properties = {"place": finding.place, "module": finding.module, "pass": finding.pass_, "loc": finding.loc}
    result: dict[str, Any] = {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _build_message(finding.message + (f" ({provenance})" if provenance else "")),
        "locations": [_build_location(finding)],
        "partialFingerprints": {"explorer/v1": f"{finding.fingerprint}:{occurrence}"},
        "properties": {key: value for key, value in properties.items() if value is not None},
    }
    if source := _SOURCE_LOCATION.fullmatch(finding.loc or ""):
        region = {"startLine": int(source[2])} | ({"startColumn": int(source[3])} if int(source[3] or 0) else {})
        location = {"artifactLocation": {"uri": _to_uri(source[1])}, "region": region}
        result["relatedLocations"] = [
            {"id": 1, "physicalLocation": location, "message": {"text": "The kernel's source"}}
        ]
    if finding.accepted:
        result["suppressions"] = [{"kind": "external", "justification": f"Accepted by the {finding.accepted}"}]
    return result


def _build_location(finding: Finding) -> dict[str, Any]:
    physical: dict[str, Any] = {"artifactLocation": {"uri": _to_uri(finding.file or finding.program)}}
    if finding.line:
        physical["region"] = {"startLine": finding.line} | ({"snippet": {"text": finding.text}} if finding.text else {})
    logical = {"logicalLocations": [{"name": finding.function, "kind": "function"}]} if finding.function else {}
    return {"physicalLocation": physical, **logical}


def _build_message(text: str) -> dict[str, str]:
    """Escape `[text](address)`, which a viewer would render as a link."""
    return {"text": re.sub(r"\[([^\[\]]*)\]\(", r"\\[\1\\](", text)}


def _to_uri(file: str) -> str:
    path = PurePath(file)
    return path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
