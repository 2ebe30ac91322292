"""Resolving rule names, severities and parameters to configured rules."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from explorer.audit.settings import DEFAULT_RULES, AuditSettings, is_rule_path, read_settings
from explorer.core.database import Database
from explorer.core.errors import QuestionError
from explorer.core.files import InputFile
from explorer.core.paths import StrPath
from explorer.queries.rules.catalog import PACKS, load_builtin_rules, load_pack_rules
from explorer.queries.rules.execution import ConfiguredRule
from explorer.queries.rules.rule import Rule, RuleError, parse_rule
from explorer.queries.rules.validation import find_parameter_names, validate_rule

_TYPE_NAMES = {bool: "true or false", int: "a number", float: "a number", str: "text", list: "a list"}


@dataclass(frozen=True)
class RuleSelection:
    """The rules in `explicit_ids` run on every program. The others run only where their pack applies."""

    rules: list[ConfiguredRule]
    explicit_ids: set[str]
    notes: list[str]


def list_rules(names: Sequence[StrPath]) -> list[Rule]:
    """Return the rules that `names` denote or, by default, the built-in rules and those of the settings file."""
    user_rules = load_user_rules(read_settings())
    if not names or DEFAULT_RULES in names:
        return [*load_builtin_rules(), *user_rules]
    return find_rules([os.fspath(name) for name in names], user_rules)


def find_rules(names: Iterable[str], user_rules: Sequence[Rule] = ()) -> list[Rule]:
    """Return each rule of the packs, ids, globs, files and directories in `names` once. Ids may be of `user_rules`."""
    rules: dict[str, Rule] = {}
    for name in names:
        for rule in _resolve_rule_name(name, user_rules):
            first = rules.setdefault(rule.id, rule)
            if Path(first.file).resolve() != Path(rule.file).resolve():
                raise RuleError(rule.file, f"duplicate rule id {rule.id}: {first.file} has it too. Change one of them.")
    return list(rules.values())


def load_user_rules(settings: AuditSettings) -> list[Rule]:
    """Return the rules in the files and directories that `settings` lists."""
    return find_rules(filter(is_rule_path, settings.rules))


def select_rules(
    database: Database, settings: AuditSettings, irs: Iterable[str], user_rules: Sequence[Rule] = ()
) -> RuleSelection:
    """Return the enabled rules. Every user rule is validated, applicable or not, so that a mistake cannot pass."""
    names = settings.rules or [DEFAULT_RULES]
    explicit_rules = find_rules((name for name in names if name != DEFAULT_RULES), user_rules)
    default_irs = set(irs) if DEFAULT_RULES in names else set()
    default_rules = [rule for pack in PACKS.values() if pack.ir in default_irs for rule in load_pack_rules(pack.name)]
    rules = list({rule.id: rule for rule in [*default_rules, *explicit_rules]}.values())
    _validate_setting_keys(settings, [*rules, *user_rules])
    configured_rules, notes = [], []
    for rule in rules:
        levels = [level for key, level in settings.severity.items() if _matches_rule(key, rule)]
        level = settings.severity.get(rule.id, levels[-1] if levels else rule.severity)
        if level == "off":
            continue
        parameters = _resolve_parameters(rule, settings.parameters)
        configured_rule = ConfiguredRule(replace(rule, severity=level), parameters, settings.timeout or None)
        if not rule.pack:
            notes += validate_rule(database, configured_rule.rule, parameters)
        configured_rules.append(configured_rule)
    return RuleSelection(configured_rules, {rule.id for rule in explicit_rules}, notes)


def _resolve_rule_name(name: str, user_rules: Sequence[Rule]) -> Sequence[Rule]:
    if name in PACKS:
        return load_pack_rules(name)
    if (path := Path(name)).is_file():
        return [_read_rule_file(path, path.stem)]
    if name and path.is_dir():
        if not (files := sorted(file for file in path.rglob("*.cypher") if not file.name.startswith("."))):
            raise QuestionError(f"The directory {name} contains no .cypher file.")
        return [_read_rule_file(file, file.relative_to(path).with_suffix("").as_posix()) for file in files]
    if rules := [rule for rule in [*load_builtin_rules(), *user_rules] if fnmatchcase(rule.id, name)]:
        return rules
    raise QuestionError(f"{name} is not a pack, rule id, file or directory. {_suggest_rule(name, user_rules)}")


def _read_rule_file(path: Path, default_id: str) -> Rule:
    return parse_rule(InputFile(str(path), str(path), path).text, str(path), default_id)


def _matches_rule(key: str, rule: Rule) -> bool:
    return key == rule.pack or fnmatchcase(rule.id, key)


def _suggest_rule(name: str, user_rules: Sequence[Rule]) -> str:
    ids = [*PACKS, *(rule.id for rule in [*load_builtin_rules(), *user_rules])]
    suggestions = [rule_id for rule_id in ids if rule_id.endswith(f"/{name}")] or get_close_matches(name, ids, 1)
    return f"Did you mean {suggestions[0]}?" if suggestions else "`explorer rules` lists the rules."


def _validate_setting_keys(settings: AuditSettings, rules: Sequence[Rule]) -> None:
    """Reject a severity or parameter that matches no rule, which would otherwise be ignored silently."""
    if settings.severity or settings.parameters:
        rules = [*rules, *load_builtin_rules()]
    for key in settings.severity:
        if not any(_matches_rule(key, rule) for rule in rules):
            raise QuestionError(f"A severity is set for the unknown rule {key}. {_suggest_rule(key, rules)}")
    for key, value in settings.parameters.items():
        target_rules = [rule for rule in rules if rule.id == key and isinstance(value, Mapping)]
        valid_names = sorted({name for rule in target_rules or rules for name in _get_parameter_names(rule)})
        if unknown_names := [name for name in (value if target_rules else [key]) if name not in valid_names]:
            subject = f"{key} has no" if target_rules else "No rule has a"
            raise QuestionError(
                f"{subject} parameter {unknown_names[0]}. Valid parameters: {', '.join(valid_names) or 'none'}."
            )


def _get_parameter_names(rule: Rule) -> set[str]:
    declared_names = {parameter.name for parameter in rule.parameters}
    return declared_names if rule.pack else declared_names | find_parameter_names(rule.cypher or "")


def _resolve_parameters(rule: Rule, overrides: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(rule_overrides := overrides.get(rule.id), Mapping):
        overrides = {**overrides, **rule_overrides}
    values = {name: overrides[name] for name in _get_parameter_names(rule) if name in overrides}
    for parameter in rule.parameters:
        value = values.setdefault(parameter.name, parameter.default)
        # Every built-in parameter without a default is a list.
        expected_type = _TYPE_NAMES.get(list if parameter.default is None and rule.pack else type(parameter.default))
        if expected_type == _TYPE_NAMES[list] and isinstance(value, str):
            values[parameter.name] = [item.strip() for item in value.split(",")]
        # In Cypher, comparing a number with a string yields null, so the rule would pass.
        elif expected_type and value is not None and _TYPE_NAMES.get(type(value)) != expected_type:
            raise QuestionError(f"The parameter {parameter.name} of {rule.id} must be {expected_type}; got {value!r}.")
    return values
