"""Node identifiers that are short and stable enough for a URL."""

import re
from typing import NamedTuple, Self

from explorer.core.errors import QuestionError
from explorer.core.ids import get_unit_index
from explorer.queries.programs.scope import Scope

_KEY_SYNTAX = re.compile(r"(\d{1,9})\.(\d{1,12})(?:\.(\d{1,12}))?")


class NodeKey(NamedTuple):
    """A node's unit id and `order`. `line` is not part of its identity, but narrows the search for the node.

    The string form, `UNIT_INDEX.ORDER[.LINE]`, omits the program id, so it stays valid if the input is reloaded.
    """

    owner: int
    order: int
    line: int | None

    def __str__(self) -> str:
        return f"{get_unit_index(self.owner)}.{self.order}" + (f".{self.line}" if self.line else "")

    @classmethod
    def parse_string(cls, scope: Scope, text: str) -> Self:
        """Parse the string form. Raises `QuestionError` if it is malformed or its unit is not in `scope`."""
        match = _KEY_SYNTAX.fullmatch(text)
        if not match or (owner := scope.program.unit_ids.start + int(match[1])) not in scope.unit_ids:
            raise create_missing_node_error(text)
        return cls(owner, int(match[2]), int(match[3]) if match[3] else None)


def create_missing_node_error(key_text: str) -> QuestionError:
    return QuestionError(f"The selected node, {key_text!r}, is not in this module. Select another node.")
