"""Append nodes and edges to subgraphs that are already stored."""

from concurrent.futures import Future

from explorer.core.database import Database
from explorer.loader.records import ROOT
from explorer.loader.store.batches import BATCH_SIZE, NO_PROPERTIES, Batch, BatchFuture, NodeHandle
from explorer.loader.store.stored_units import StoredSubgraph

_DELETE_EDGES = """
UNWIND $edges AS entry
MATCH (node) WHERE elementId(node) = entry[0]
MATCH (node)-[edge]->() WHERE type(edge) = entry[1]
WITH edge LIMIT $limit
DELETE edge
RETURN count(*)
"""
_DELETE_NODES = "UNWIND $nodes AS id MATCH (node) WHERE elementId(node) = id DETACH DELETE node"
_SET_EDGE_TYPES = "UNWIND $roots AS root MATCH (unit) WHERE elementId(unit) = root[0] SET unit.edge_types = root[1]"
_MAX_DELETED_EDGES = 20_000


class SubgraphAppender:
    """Writes batches one at a time. `node_count` is the number of appended nodes. Call `finish_writes` last."""

    def __init__(self, database: Database) -> None:
        self.node_count = 0
        self._database, self._batch = database, Batch(returns_all_ids=True)
        self._root_edge_types: list[tuple[str, list[str]]] = []

    def append_subgraph(self, stored: StoredSubgraph, stored_edge_count: int, stored_flow_count: int) -> None:
        """Write the nodes without an element id, and the `edges` and `flows` that follow the stored ones."""
        self._delete_leftovers(stored)
        subgraph = stored.subgraph
        element_ids: BatchFuture = Future()
        element_ids.set_result(dict(enumerate(stored.element_ids)))
        handles = [NodeHandle(element_ids, node) for node in range(len(stored.element_ids))]
        for node in range(len(handles), len(subgraph.templates)):
            batch, parent = self._get_open_batch(), subgraph.parents[node]
            properties = subgraph.properties[node]
            properties["order"], properties["owner"] = node, subgraph.properties[parent]["owner"]
            index = batch.add_node(subgraph.templates[node], properties)
            batch.contains += batch.resolve_index(handles[parent]), index
            handles.append(batch.create_handle(index))
            self.node_count += 1
        for edge in subgraph.edges[stored_edge_count:]:
            batch = self._get_open_batch()
            source, target = batch.resolve_index(handles[edge[1]]), batch.resolve_index(handles[edge[2]])
            batch.edges.append((edge[0], source, target, edge[3] if len(edge) == 4 else NO_PROPERTIES))
        for source, target, operand in subgraph.flows[stored_flow_count:]:
            batch = self._get_open_batch()
            batch.flows += batch.resolve_index(handles[source]), batch.resolve_index(handles[target]), operand
        if len(subgraph.edges) > stored_edge_count:
            edge_types = sorted({edge[0] for edge in subgraph.edges})
            roots = (node for node, parent in enumerate(subgraph.parents) if parent == ROOT)
            self._root_edge_types += [(stored.element_ids[root], edge_types) for root in roots]

    def finish_writes(self) -> None:
        """Write the last batch, and update the units' `edge_types`."""
        self._write_batch()
        if self._root_edge_types:
            self._database.run_write(_SET_EDGE_TYPES, roots=self._root_edge_types)

    def _get_open_batch(self) -> Batch:
        if len(self._batch) >= BATCH_SIZE:
            self._write_batch()
        return self._batch

    def _write_batch(self) -> None:
        batch, self._batch = self._batch, Batch(returns_all_ids=True)
        if batch.templates or batch.edges or batch.flows:
            batch.future.set_result(batch.execute_statement(self._database))

    def _delete_leftovers(self, stored: StoredSubgraph) -> None:
        edges = list(stored.leftover_edges)
        for start in range(0, len(edges), BATCH_SIZE):
            deleted_count = _MAX_DELETED_EDGES
            while deleted_count == _MAX_DELETED_EDGES:
                [[deleted_count]] = self._database.run_write(
                    _DELETE_EDGES, edges=edges[start : start + BATCH_SIZE], limit=_MAX_DELETED_EDGES
                )
        for start in range(0, len(stored.leftover_ids), BATCH_SIZE):
            self._database.run_write(_DELETE_NODES, nodes=stored.leftover_ids[start : start + BATCH_SIZE])
