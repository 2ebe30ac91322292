"""The output of `explorer rules`."""

import json
from collections.abc import Iterator
from typing import Any

from explorer.queries.rules.rule import Rule


def build_rule_row(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.id,
        "severity": rule.severity,
        "title": rule.title,
        "pack": rule.pack,
        "ir": rule.ir,
        "at": rule.at,
        "examines": rule.examines,
        "parameters": {parameter.name: parameter.default for parameter in rule.parameters},
        "description": rule.description,
        "file": rule.file,
        "cypher": rule.cypher,
    }


def explain_rule(rule: Rule) -> Iterator[str]:
    """Yield the lines that describe `rule`, followed by its Cypher without the header."""
    yield f"{rule.id} ({rule.severity}): {rule.title}"
    if rule.description:
        yield from ("", *rule.description.split("\n"))
    yield ""
    if rule.at:
        stages = (stage if ":" in stage or stage == "all" else f"after:{stage}" for stage in rule.at)
        yield f"Holds at:  {', '.join(stages)}"
    yield f"Examines:  {', '.join(rule.examines) or 'every op'}"
    for parameter in rule.parameters:
        default = "must be set" if parameter.default is None else f"is {json.dumps(parameter.default)}"
        yield f"Parameter: {parameter.name} {default}" + (f" ({parameter.about})" if parameter.about else "")
    yield f"File:      {rule.file}"
    if rule.cypher:
        lines = rule.cypher.strip().split("\n")
        header_length = next((index for index, line in enumerate(lines) if not line.lstrip().startswith("//")), 0)
        yield from ("", *lines[header_length:])
