"""The public result of an audit, and the list of rules."""

from explorer.audit.results import AuditResult
from explorer.audit.rule_selection import list_rules
from explorer.core.paths import StrPath
from explorer.output.audit.registry import format_audit
from explorer.queries.rules.rule import Rule


class Audit(AuditResult):
    """A sequence of the findings that no baseline or budget accepts. `ok` says whether the gate passes."""

    def report(self, format: str = "table") -> str:
        """Return the report as "table", "json", "csv", "sarif", "junit" or "html"."""
        return format_audit(self, format)


def rules(*names: StrPath) -> list[Rule]:
    """Return the rules of the packs, ids, files and directories in `names`. This needs no database.

    By default, return the built-in rules and those of the settings file. Raises `QuestionError` for an unknown name.
    """
    return list_rules(names)
