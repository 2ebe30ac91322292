"""The graph view of a tile function, at the level of its ops or of its subgraphs."""

from explorer.queries.browse.graph_view import MAX_VIEW_NODES, GraphView, build_induced_view
from explorer.queries.cypher.query import load_query
from explorer.queries.programs.scope import Scope

TILE_NODES = load_query(__package__, "tile_nodes.cypher")


def build_tile_graph_view(scope: Scope, unit_id: int, subgraph_index: int | None = None) -> GraphView:
    """Return the ops and tensors of the function, or of one subgraph. Each node's `id` is its element id.

    If the function has too many, the view has one node for each of its subgraphs instead.
    """
    node_count, node_ids, subgraph_ids = TILE_NODES.fetch_one(
        scope.database,
        tuple[int, list[str], list[str]],
        unit=unit_id,
        subgraph=subgraph_index,
        max_nodes=MAX_VIEW_NODES,
    )
    if node_count <= MAX_VIEW_NODES:
        return build_induced_view(scope.database, node_ids)
    if subgraph_index is None and 1 < len(subgraph_ids) <= MAX_VIEW_NODES:
        return build_induced_view(scope.database, subgraph_ids)
    return GraphView(size_over_limit=f"{node_count:,} ops and tensors")
