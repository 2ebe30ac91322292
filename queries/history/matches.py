"""Counting the matches of a user's query in every unit version."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import neo4j.graph

from explorer.core.errors import QuestionError
from explorer.queries.adhoc import executor
from explorer.queries.programs.scope import Scope


def count_query_matches(
    scope: Scope, cypher: str, parameters: Mapping[str, Any], timeout_seconds: float | None
) -> tuple[Mapping[int, int], list[str]]:
    """Return the number of distinct nodes in the first column of `cypher`, by owner, and the query's warnings."""
    result = executor.execute_query(scope.database, cypher, parameters, timeout_seconds=timeout_seconds, scope=scope)
    nodes = [record[0] for record in result.records if record[0] is not None]
    if not all(isinstance(node, neo4j.graph.Node) and "owner" in node for node in nodes):
        raise QuestionError(
            f"Cannot count the column `{result.columns[0]}`: "
            "the query must return an op, a value, a block or a function in its first column.\n"
            "For example: MATCH (o:Op {name: 'memref.alloc'}) WHERE o.bytes > 1024 RETURN o"
        )
    return Counter(node["owner"] for node in set(nodes)), result.warnings
