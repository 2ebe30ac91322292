"""Reports dependence cycles among the subgraphs of a partitioned function."""

from collections.abc import Iterator, Mapping
from typing import Any

from explorer.queries.analyses.process_atomic.cycles import find_subgraph_cycles
from explorer.queries.programs.scope import Scope
from explorer.queries.rules.packs.tile._findings import locate_cycles
from explorer.queries.rules.rule import RuleRow

HEADER = """\
id: tile/subgraph-cycle
title: Subgraphs depend on each other in a cycle
severity: error
at: GraphPartition, before:PreGraphProcess, PreGraphProcess
"""


def find_violations(scope: Scope, _: Mapping[str, Any]) -> Iterator[RuleRow]:
    return locate_cycles(scope, find_subgraph_cycles(scope.database, scope.unit_ids))
