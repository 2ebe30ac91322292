"""Reports dependence cycles among the ops of a function."""

from collections.abc import Iterator, Mapping
from typing import Any

from explorer.queries.analyses.process_atomic.cycles import find_op_cycles
from explorer.queries.programs.scope import Scope
from explorer.queries.rules.packs.tile._findings import locate_cycles
from explorer.queries.rules.rule import RuleRow

HEADER = """\
id: tile/op-cycle
title: Ops depend on each other in a cycle
severity: error
at: before:ExpandFunction, ExpandFunction, InferDiscontinuousInput
"""


def find_violations(scope: Scope, _: Mapping[str, Any]) -> Iterator[RuleRow]:
    return locate_cycles(scope, find_op_cycles(scope.database, scope.unit_ids))
