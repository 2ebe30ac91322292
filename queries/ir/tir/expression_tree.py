"""The statement and expression trees of TIR functions, fetched for counting FLOPs."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from explorer.core.database import Database
from explorer.queries.cypher.query import load_query

EXPRESSION_TREES = load_query(__package__, "expression_trees.cypher")
ROOT_ORDER = 0

# Order, parent's order, name, field, dtype and detail.
_NodeRow = tuple[int, int, str | None, str | None, str | None, Any]


@dataclass(eq=False, slots=True)
class TreeNode:
    """An op, named without its `tir.` prefix, or a block of statements, named `suite`.

    `detail` depends on `name`:

    - `for`: [constant extent, thread axis, line, name of the induction variable if the extent is dynamic]
    - `const`: the value
    - `var`: [order of the definition, whether it is non-negative, name]
    - `load`, `store`: the order of the buffer, if it may be a scalar local
    - `suite`, `block`, `add`, `mul`: None
    - any other: a map with `line`, `callee`, `thread`, `kind`, `text`, `result` and `written`
    """

    order: int
    name: str
    field: str | None
    dtype: str | None
    detail: Any
    children: "list[TreeNode]"

    def find_child(self, field: str) -> "TreeNode | None":
        return next((child for child in self.children if child.field == field), None)

    def __getitem__(self, field: str) -> "TreeNode":
        return next(child for child in self.children if child.field == field)

    @property
    def line_suffix(self) -> str:
        """The text that follows the node's name in a message."""
        return format_line_suffix(self.detail[2] if self.name == "for" else self.detail["line"])


NodesByOrder = dict[int, TreeNode]


def fetch_expression_trees(database: Database, function_ids: Iterable[int]) -> dict[int, NodesByOrder]:
    """Return the nodes of each function, by its id. The only child of the node at `ROOT_ORDER` is the body."""
    trees = {}
    functions = EXPRESSION_TREES.fetch_all(database, tuple[int, list[_NodeRow]], functions=list(function_ids))
    for function_id, rows in functions:
        rows.sort(key=itemgetter(0))
        nodes = {ROOT_ORDER: TreeNode(ROOT_ORDER, "suite", None, None, None, [])}
        for order, _, name, field, dtype, detail in rows:
            nodes[order] = TreeNode(order, name.removeprefix("tir.") if name else "suite", field, dtype, detail, [])
        for order, parent_order, _, _, _, _ in rows:
            nodes[parent_order].children.append(nodes[order])
        trees[function_id] = nodes
    return trees


def format_line_suffix(line: int | None) -> str:
    """Return " on line N", or nothing for IR that was loaded from JSON and so has no lines."""
    return f" on line {line}" if line else ""


def format_unresolved_error(node: TreeNode) -> str:
    """Return the reason why a tree that contains the `unresolved` op `node` has no count."""
    return f"unresolved: only running the script would tell what `{node.detail['text']}`{node.line_suffix} is"
