"""Finding the node at a position in the text, and fetching one node's details."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from explorer.queries.browse.keys import NodeKey
from explorer.queries.browse.node_locator import NodeLocator
from explorer.queries.cypher.query import load_query
from explorer.queries.ir.profile import get_ir_profile
from explorer.queries.node_selectors.parser import NodeSelector
from explorer.queries.node_selectors.resolver import NodeSelection, SelectedNode, Unit

NODES_BY_NAME = load_query(__package__, "nodes_by_name.cypher")
ENCLOSING_DEFINITION = load_query(__package__, "enclosing_definition.cypher")
NODE_DETAILS = load_query(__package__, "node_details.cypher")
_MAX_RELATED_NODES = 2000


class RelatedNode(NamedTuple):
    """A source or a user of a node. `line_count` excludes the lines of its regions."""

    owner: int
    order: int
    line: int | None
    name: str | None
    line_count: int = 1

    @property
    def key(self) -> NodeKey:
        return NodeKey(self.owner, self.order, self.line)


@dataclass(frozen=True)
class NodeDescription:
    """A user has the node as an operand, writes it, calls it or branches to it.

    `sources` and `users` are truncated to `_MAX_RELATED_NODES`; `use_count` is not.
    """

    labels: list[str]
    properties: dict[str, Any]
    sources: list[RelatedNode]
    users: list[RelatedNode]
    use_count: int


class _NodeDetailsRow(NamedTuple):
    labels: list[str]
    properties: dict[str, Any]
    use_count: int
    users: list[RelatedNode]
    callers: list[RelatedNode]
    sources: list[RelatedNode]


class _DefinitionRow(NamedTuple):
    owner: int
    order: int
    line: int | None
    element_id: str


def fetch_node_description(locator: NodeLocator, key: NodeKey) -> NodeDescription:
    scope, element_id = locator.scope, locator.resolve_key(key)
    row = NODE_DETAILS.fetch_one(
        scope.database, _NodeDetailsRow, node=element_id, max_related=_MAX_RELATED_NODES, **scope.module_range
    )
    users = (row.users + row.callers)[:_MAX_RELATED_NODES]
    return NodeDescription(row.labels, row.properties, row.sources, users, row.use_count + len(row.callers))


def find_node_by_line(locator: NodeLocator, unit_id: int, line: int, identifier: str | None) -> NodeKey | None:
    """Return the definition of `identifier` as it occurs on `line`, or else the op or block of that line."""
    spanning_nodes = locator.find_spanning_nodes(unit_id, line)
    spanning_ops = [node for node in spanning_nodes if node.is_op]
    starting_nodes = [node for node in spanning_nodes if node.line == line]
    if identifier:
        if key := find_definition(
            locator, [node.element_id for node in starting_nodes + spanning_ops[-1:]], identifier
        ):
            return key
        if key := _find_enclosing_definition(locator, [op.element_id for op in spanning_ops], identifier, line):
            return key
    node = next(iter([node for node in starting_nodes if not node.is_value] or spanning_ops[-1:]), None)
    return locator.cache_node(NodeKey(unit_id, node.order, node.line), node.element_id) if node else None


def find_definition(locator: NodeLocator, element_ids: Sequence[str], identifier: str) -> NodeKey | None:
    """Return the value, block or symbol named `identifier` that one of these nodes defines or uses."""
    scope, symbol = locator.scope, identifier.removeprefix("@").strip('"')
    # `%x` is short for `%x#0`.
    names = [identifier, f"{identifier}#0", identifier.removesuffix("#0")]
    rows = NODES_BY_NAME.fetch_all(
        scope.database, _DefinitionRow, nodes=list(element_ids), names=names, symbol=symbol, **scope.module_range
    )
    return _cache_definition(locator, rows)


def create_node_selection(locator: NodeLocator, key: NodeKey, unit: Unit) -> NodeSelection:
    """Return a selection of one node of `unit`, as the seed of a slice. It has only the node's identity and line."""
    node = SelectedNode(
        locator.resolve_key(key), key.owner, key.order, [], None, key.line, None, None, None, None, None, False
    )
    return NodeSelection(locator.scope, NodeSelector(str(key)), [node], {unit.id: unit})


def _find_enclosing_definition(locator: NodeLocator, op_ids: list[str], identifier: str, line: int) -> NodeKey | None:
    """Return the lexically visible definition of `identifier`, if the IR can mention a value without using it."""
    scope = locator.scope
    if not get_ir_profile(scope.program.ir).has_mentions_without_uses:
        return None
    rows = ENCLOSING_DEFINITION.fetch_all(scope.database, _DefinitionRow, nodes=op_ids, name=identifier, line=line)
    return _cache_definition(locator, rows)


def _cache_definition(locator: NodeLocator, rows: list[_DefinitionRow]) -> NodeKey | None:
    """Cache the node of a query that returns at most one row, and return its key."""
    if not rows:
        return None
    [row] = rows
    return locator.cache_node(NodeKey(row.owner, row.order, row.line), row.element_id)
