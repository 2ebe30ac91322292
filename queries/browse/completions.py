"""Completion candidates for the Cypher editor."""

from dataclasses import dataclass

from explorer.queries.cypher.query import load_query
from explorer.queries.programs.scope import Scope
from explorer.queries.stats.analysis import count_ops

COMPLETIONS = load_query(__package__, "completions.cypher")
_MAX_SAMPLED_NODES = 5000


@dataclass(frozen=True)
class Completions:
    """`property_names` begins with those that occur in the scope, and `op_names` with the most frequent."""

    labels: list[str]
    edge_types: list[str]
    property_names: list[str]
    op_names: list[str]


def fetch_completions(scope: Scope) -> Completions:
    labels, edge_types, property_names, sampled_names = COMPLETIONS.fetch_one(
        scope.database,
        tuple[list[str], list[str], list[str], list[str]],
        units=scope.unit_ids,
        sample_size=_MAX_SAMPLED_NODES,
    )
    # Neo4j never deletes a property key, so most attribute names belong to other programs. Rank them last.
    ranked_names = dict.fromkeys([*sampled_names, *sorted(property_names, key=lambda name: name.startswith("attr_"))])
    return Completions(labels, edge_types, list(ranked_names), [op.name for op in count_ops(scope, None)])
