"""Assertions on IR whose trailing comments mark the lines that a rule must report."""

import re
from textwrap import dedent


def find_marked_lines(text, marker):
    """Return the numbers of the lines that end in the comment `marker`, as they are after `load_text` dedents them."""
    lines = dedent(text).removeprefix("\n").split("\n")
    return [number for number, line in enumerate(lines, 1) if re.search(rf"(//|#) {marker}$", line)]


def assert_marked_findings(load_text, rule_id, text, filename=None, **parameters):
    """Audit `text` with one rule, and return the audit.

    Assert that the findings are on the lines marked `found`, and the undecided cases on those marked `unknown`.
    The markers are named after the values of `Outcome.status`.
    """
    audit = load_text(text, filename).audit(rule_id, parameters=parameters, settings=False)
    assert audit.examined
    assert [finding.line for finding in audit] == find_marked_lines(text, "found")
    assert [finding.line for finding in audit.unknown] == find_marked_lines(text, "unknown")
    return audit
