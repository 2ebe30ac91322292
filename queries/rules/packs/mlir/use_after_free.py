"""The rule mlir/use-after-free."""

from collections.abc import Iterator, Mapping
from typing import Any

from explorer.queries.programs.scope import Scope
from explorer.queries.rules.packs.mlir._deallocation import EXAMINED_OPS, find_uses_after_free
from explorer.queries.rules.rule import RuleRow

HEADER = f"""\
id: mlir/use-after-free
title: A buffer is used after it is freed
severity: error
examines: {", ".join(EXAMINED_OPS)}
The buffer, or a view of it, is read, written, passed to a call or returned. It is a finding if the free has run
whenever the use does, or if the use runs whenever the free has. Where both are conditional, the answer is unknown.
So it is for a free under a constant condition, and for a conditional free of a buffer whose address is taken, as in
the ownership checks that MLIR writes.
Buffers are followed through views, selects, yields and block arguments, into the next iteration of a loop, and into
callees. They are not followed through memory or a call's result.
"""


def find_violations(scope: Scope, _: Mapping[str, Any]) -> Iterator[RuleRow]:
    for use in find_uses_after_free(scope):
        if not use.is_deallocation:
            message = f"uses a buffer that was freed {use.free_description}"
            yield RuleRow(use.element_id, message, is_unknown=not use.is_certain)
