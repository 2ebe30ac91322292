"""Audit settings, and reading them from explorer.toml or pyproject.toml."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from explorer.audit.results import FailOn
from explorer.core.errors import InputError, QuestionError
from explorer.core.files import InputFile
from explorer.core.paths import StrPath, to_relative_path
from explorer.queries.rules.catalog import PACKS

DEFAULT_RULES = "default"
_HINT = "docs/audits.md lists the settings."

SeverityLevel = Literal["note", "warning", "error", "off"]
BudgetLimit = Annotated[int, msgspec.Meta(ge=0)] | Literal["baseline"]


class AuditSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """The table `[audit]` of explorer.toml, or `[tool.explorer.audit]` of pyproject.toml.

    `rules` are packs, ids, globs of ids, files and directories; "default" denotes the packs that apply to the program.
    A key of `parameters` is a parameter name, or a rule id with a table of that rule's parameters.
    A key of `budgets` is a rule id or an op name.
    """

    rules: list[str] = []
    severity: dict[str, SeverityLevel] = {}
    parameters: dict[str, Any] = {}
    budgets: dict[str, BudgetLimit] = {}
    baseline: str | None = None
    fail_on: FailOn = "warning"
    timeout: Annotated[float, msgspec.Meta(ge=0)] = 60.0

    def apply_overrides(self, **overrides: Any) -> "AuditSettings":
        """Return a validated copy with the `overrides` that are not None. Tables are merged; other values replace."""
        values = msgspec.structs.asdict(self)
        for name, value in overrides.items():
            if value is not None:
                values[name] = {**values[name], **value} if isinstance(values[name], dict) else value
        try:
            return msgspec.convert({name.replace("_", "-"): value for name, value in values.items()}, AuditSettings)
        except msgspec.ValidationError as error:
            raise QuestionError(f"{_format_validation_error(error)}. {_HINT}") from error


def read_settings(path: StrPath | None = None) -> AuditSettings:
    """Return the settings in `path`, or in the nearest file from the current directory up to the repository's root.

    Paths in a settings file are relative to that file.
    """
    if path is not None:
        if (settings := _parse_settings_file(Path(path))) is None:
            raise InputError(str(path), "the file has no [audit] or [tool.explorer.audit] table.", _HINT)
        return settings
    for directory in (Path.cwd(), *Path.cwd().parents):
        for file in (directory / "explorer.toml", directory / "pyproject.toml"):
            if file.is_file() and (settings := _parse_settings_file(file)) is not None:
                return settings
        if (directory / ".git").exists():
            break
    return AuditSettings()


def is_rule_path(name: str, directory: Path = Path()) -> bool:
    """Return whether an entry of `rules` is a path in `directory`. A pack's name takes precedence over a path."""
    return name not in PACKS and name != DEFAULT_RULES and (directory / name).exists()


def _parse_settings_file(path: Path) -> AuditSettings | None:
    display_name = to_relative_path(path)
    try:
        tables = tomllib.loads(InputFile(display_name, display_name, path).text)
        if path.name == "pyproject.toml" or "tool" in tables:
            tables = msgspec.convert(tables.get("tool", {}), dict[str, Any]).get("explorer", {})
        if unknown_keys := sorted(set(msgspec.convert(tables, dict[str, Any])) - {"audit"}):
            raise InputError(display_name, f"unknown key `{unknown_keys[0]}`. Audit settings belong in [audit].", _HINT)
        if "audit" not in tables:
            return None
        settings = msgspec.convert(tables["audit"], AuditSettings)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise InputError(display_name, f"{_format_validation_error(error)}.", _HINT) from error
    directory = Path(display_name).parent
    return settings.apply_overrides(
        rules=[str(directory / name) if is_rule_path(name, directory) else name for name in settings.rules],
        baseline=settings.baseline and str(directory / settings.baseline),
    )


def _format_validation_error(error: Exception) -> str:
    return str(error).replace("`$.", "`").replace("Object contains unknown field", "There is no setting")
