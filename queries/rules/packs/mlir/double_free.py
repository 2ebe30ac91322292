"""The rule mlir/double-free."""

from collections.abc import Iterator, Mapping
from typing import Any

from explorer.queries.programs.scope import Scope
from explorer.queries.rules.packs.mlir._deallocation import EXAMINED_OPS, find_uses_after_free
from explorer.queries.rules.rule import RuleRow

HEADER = f"""\
id: mlir/double-free
title: A buffer is freed twice
severity: error
examines: {", ".join(EXAMINED_OPS)}
A second free follows the first, or a loop frees on every iteration what was allocated before it.
Either free may be in a callee.
Frees in the two arms of a branch are none. Where both are conditional, the answer is unknown.
"""


def find_violations(scope: Scope, _: Mapping[str, Any]) -> Iterator[RuleRow]:
    for use in find_uses_after_free(scope):
        if use.is_deallocation:
            message = f"frees a buffer that was already freed {use.free_description}"
            yield RuleRow(use.element_id, message, is_unknown=not use.is_certain)
