"""The op histogram."""

from dataclasses import dataclass

from explorer.queries.cypher.query import load_query
from explorer.queries.node_selectors.resolver import resolve_units
from explorer.queries.programs.scope import Scope

HISTOGRAM = load_query(__package__, "histogram.cypher")


@dataclass(frozen=True)
class OpCount:
    """The number of ops that are called `name`."""

    name: str
    count: int


def count_ops(scope: Scope, function: str | None = None) -> list[OpCount]:
    """Count the printed ops of `scope`, or of `function`, by name, most frequent first.

    Functions, the outermost module and ops that the custom syntax hides are not counted.
    """
    if function is None:
        unit_ids = scope.unit_ids
    else:
        unit_ids = [unit.id for unit in resolve_units(scope, function.removeprefix("@"))]
    rows = HISTOGRAM.fetch_all(scope.database, tuple[str, int], units=unit_ids, include_superseded=function is not None)
    return [OpCount(name, count) for name, count in rows]
