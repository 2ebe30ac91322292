"""Validation of the names of dynamic sizes that the user supplies."""

from collections.abc import Collection

from explorer.core.errors import QuestionError
from explorer.queries.cypher.query import load_query
from explorer.queries.programs.scope import Scope

SIZE_NAMES = load_query(__package__, "size_names.cypher")
_MAX_SUGGESTED_NAMES = 30


def validate_size_names(scope: Scope, requested_names: Collection[str], used_names: Collection[str]) -> None:
    """Raise `QuestionError` for a requested name that no count used and that no function in `scope` declares.

    A misspelled name would otherwise be ignored silently.
    """
    if not (unused_names := set(requested_names) - set(used_names)):
        return
    valid_names = {*used_names, *SIZE_NAMES.fetch_value(scope.database, list[str], functions=scope.unit_ids)}
    if invalid_names := unused_names - valid_names:
        suggestions = ", ".join(sorted(valid_names)[:_MAX_SUGGESTED_NAMES])
        hint = f"Its sizes are: {suggestions}." if valid_names else "All its sizes are static."
        raise QuestionError(f"{scope.program.name} has no dynamic size {', '.join(sorted(invalid_names))}. {hint}")
