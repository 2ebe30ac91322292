"""Selecting an audit's report format. Only the selected formatter is imported."""

from enum import StrEnum
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from explorer.core.errors import QuestionError

if TYPE_CHECKING:
    from explorer.audit.results import AuditResult


class AuditFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    SARIF = "sarif"
    JUNIT = "junit"
    HTML = "html"


_FORMATTERS: dict[str, str] = {
    AuditFormat.TABLE: "explorer.output.audit.text:format_text",
    AuditFormat.JSON: "explorer.output.audit.tabular:format_json",
    AuditFormat.CSV: "explorer.output.audit.tabular:format_csv",
    AuditFormat.SARIF: "explorer.output.audit.sarif:format_sarif",
    AuditFormat.JUNIT: "explorer.output.audit.junit:format_junit",
    AuditFormat.HTML: "explorer.output.audit.html:format_html",
}


def format_audit(audit: "AuditResult", audit_format: str) -> str:
    if audit_format not in _FORMATTERS:
        raise QuestionError(f"There is no report format {audit_format}. Expected one of: {', '.join(_FORMATTERS)}.")
    text: str = resolve_name(_FORMATTERS[audit_format])(audit)
    return text
