"""The keyword options of `Graph.audit` and `Program.audit`."""

from collections.abc import Mapping
from typing import Any, TypedDict

from explorer.audit.results import FailOn
from explorer.audit.settings import BudgetLimit, SeverityLevel
from explorer.core.paths import StrPath
from explorer.queries.programs.scope import ModuleSelector


class AuditOptions(TypedDict, total=False):
    """Each option overrides the setting of the same name.

    `settings` is the settings file: by default the nearest one, and with False none.
    `write_baseline` records the findings and the budgets' counts in a file, which then accepts them.
    """

    at: ModuleSelector
    parameters: Mapping[str, Any] | None
    severity: Mapping[str, SeverityLevel] | None
    budgets: Mapping[str, BudgetLimit] | None
    baseline: StrPath | None
    write_baseline: StrPath | None
    fail_on: FailOn | None
    timeout: float | None
    settings: StrPath | bool | None
