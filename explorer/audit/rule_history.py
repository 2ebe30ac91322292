"""The number of one rule's findings across a pipeline."""

import os
from collections.abc import Mapping
from typing import Any

from explorer.audit.rule_selection import load_user_rules, select_rules
from explorer.audit.settings import read_settings
from explorer.core.errors import QuestionError
from explorer.core.paths import StrPath
from explorer.queries.history.analysis import History
from explorer.queries.programs.scope import Scope
from explorer.queries.rules.provenance import ProvenanceTracker


def compute_rule_history(
    scope: Scope, name: StrPath, parameters: Mapping[str, Any] | None, function: str | None, timeout: float | None
) -> History:
    """Return the history of the rule `name`. It runs on every dump, even if it is disabled or limited to a stage."""
    file_settings = read_settings()
    settings = file_settings.apply_overrides(rules=[os.fspath(name)], parameters=parameters, timeout=timeout or 0)
    settings = settings.apply_overrides(severity=dict.fromkeys(settings.severity, "note"))
    selection = select_rules(scope.database, settings, [], load_user_rules(file_settings))
    if len(selection.rules) != 1:
        raise QuestionError(
            f"Expected one rule, but {name} matches {len(selection.rules)} rules. `explorer rules` lists them."
        )
    [configured_rule] = selection.rules
    rule = configured_rule.rule
    scope.require_ir(rule.ir or scope.program.ir, rule.id)
    if unset := [parameter.name for parameter in rule.parameters if configured_rule.parameters[parameter.name] is None]:
        raise QuestionError(f"{rule.id} needs --param {unset[0]}=VALUE.")
    history = ProvenanceTracker(scope, configured_rule).build_history(function)
    history.notes.extend(selection.notes)
    if set(rule.at) - {"all"}:
        history.notes.append(f"{rule.id} holds at {', '.join(rule.at)}. At other stages, a match may be valid IR.")
    return history
