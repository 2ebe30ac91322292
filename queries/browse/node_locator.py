"""Node lookup by key and by line. Neo4j has no index for either, so the results are cached."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from explorer.queries.browse.graph_view import GraphView
from explorer.queries.browse.keys import NodeKey, create_missing_node_error
from explorer.queries.cypher.query import load_query
from explorer.queries.programs.scope import Scope

NODES_BY_KEY = load_query(__package__, "nodes_by_key.cypher")
NODES_BY_LINE = load_query(__package__, "nodes_by_line.cypher")
_LINES_PER_WINDOW = 500
_MAX_CACHED_WINDOWS = 16


class NodeSpan(NamedTuple):
    """A node and its inclusive line range. `is_op` is true for a function too."""

    element_id: str
    order: int
    line: int
    end_line: int
    is_op: bool
    is_value: bool


class NodeLocator:
    """Finds the nodes of one scope."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._ids_by_key: dict[str, str] = {}
        self._fetch_cached_window = lru_cache(_MAX_CACHED_WINDOWS)(self._fetch_window)

    def find_element_ids(self, keys: Iterable[NodeKey]) -> dict[NodeKey, str]:
        """Return the element id of each key, omitting the keys that match no node."""
        keys = list(keys)
        uncached_keys: defaultdict[int, dict[int, NodeKey]] = defaultdict(dict)
        for key in keys:
            if str(key) not in self._ids_by_key:
                uncached_keys[key.owner][key.order] = key
        if lookups := [_create_lookup(unit_id, unit_keys.values()) for unit_id, unit_keys in uncached_keys.items()]:
            rows = NODES_BY_KEY.fetch_value(self.scope.database, list[tuple[int, int, str]], lookups=lookups)
            for owner, order, element_id in rows:
                self.cache_node(uncached_keys[owner][order], element_id)
        return {key: self._ids_by_key[str(key)] for key in keys if str(key) in self._ids_by_key}

    def resolve_key(self, key: NodeKey) -> str:
        """Return the element id of `key`. Raises `QuestionError` if it matches no node."""
        if not (element_ids := self.find_element_ids([key])):
            raise create_missing_node_error(str(key))
        return element_ids[key]

    def find_spanning_nodes(self, unit_id: int, line: int) -> list[NodeSpan]:
        """Return the nodes of the unit whose line range includes `line`, outermost first."""
        window = self._fetch_cached_window(unit_id, line // _LINES_PER_WINDOW)
        return [node for node in window if node.line <= line <= node.end_line]

    def cache_node(self, key: NodeKey, element_id: str) -> NodeKey:
        """Record the element id of `key`, and return `key`."""
        self._ids_by_key[str(key)] = element_id
        return key

    def cache_view_nodes(self, view: GraphView) -> None:
        """Record the nodes of `view`, whose ids must be element ids."""
        self._ids_by_key |= {node.key: node.id for node in view.nodes if node.key}

    def _fetch_window(self, unit_id: int, window_index: int) -> list[NodeSpan]:
        first_line = window_index * _LINES_PER_WINDOW
        last_line = first_line + _LINES_PER_WINDOW - 1
        return NODES_BY_LINE.fetch_value(
            self.scope.database, list[NodeSpan], unit=unit_id, first_line=first_line, last_line=last_line
        )


def _create_lookup(unit_id: int, keys: Collection[NodeKey]) -> list[object]:
    """Return an element of the `$lookups` parameter. It has a line range only if every key has a line."""
    lines = [key.line for key in keys if key.line]
    first_line, last_line = (min(lines), max(lines)) if len(lines) == len(keys) else (None, None)
    return [unit_id, [key.order for key in keys], first_line, last_line]
