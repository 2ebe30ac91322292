"""The graph view of a node's neighborhood, which the user expands incrementally."""

from collections.abc import Sequence

from explorer.core.database import Database
from explorer.queries.browse.graph_view import GraphView, build_induced_view
from explorer.queries.browse.keys import NodeKey
from explorer.queries.browse.node_locator import NodeLocator
from explorer.queries.cypher.query import load_query

NEIGHBORS = load_query(__package__, "neighbors.cypher")
_NEIGHBORS_PER_EXPANSION = 20
_MAX_TWO_HOP_NODES = 14


def build_neighborhood_view(locator: NodeLocator, expanded_keys: Sequence[NodeKey]) -> GraphView:
    """Return the nodes of `expanded_keys` with their neighbors.

    Each occurrence of a key adds `_NEIGHBORS_PER_EXPANSION` neighbors of its node. The first node's two-hop
    neighborhood is included if it has at most `_MAX_TWO_HOP_NODES` nodes.
    """
    database, ids_by_key = locator.scope.database, locator.find_element_ids(expanded_keys)
    element_ids = _expand_nodes(database, [ids_by_key[key] for key in expanded_keys[:1] if key in ids_by_key])
    if len(element_ids) < _MAX_TWO_HOP_NODES:
        two_hop_ids = _expand_nodes(database, element_ids)
        if len(two_hop_ids) <= _MAX_TWO_HOP_NODES:
            element_ids = two_hop_ids
    for key, element_id in ids_by_key.items():
        element_ids += _expand_nodes(database, [element_id], expanded_keys.count(key))
    view = build_induced_view(database, list(dict.fromkeys(element_ids)))
    locator.cache_view_nodes(view)
    return view


def _expand_nodes(database: Database, element_ids: list[str], expansion_count: int = 1) -> list[str]:
    """Return `element_ids` followed by the ids of their neighbors, without duplicates."""
    max_neighbors = _NEIGHBORS_PER_EXPANSION * expansion_count
    neighbor_ids = NEIGHBORS.fetch_value(database, list[str], nodes=element_ids, max_neighbors=max_neighbors)
    return list(dict.fromkeys([*element_ids, *neighbor_ids]))
