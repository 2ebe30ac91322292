"""Findings as JSON and CSV."""

from dataclasses import fields

from explorer.audit.results import AuditResult, Finding
from explorer.output.tabular import Format, format_rows

_COLUMNS = [field.name.removesuffix("_") for field in fields(Finding) if field.repr]


def format_json(audit: AuditResult) -> str:
    return format_rows(audit, Format.JSON)


def format_csv(audit: AuditResult) -> str:
    return format_rows(audit, Format.CSV, _COLUMNS)
