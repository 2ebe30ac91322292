"""Assign the nodes and edges of a subgraph to batches, and schedule the sending of those batches."""

from collections import deque
from collections.abc import Callable

from explorer.loader.records import ROOT, UnitSubgraph
from explorer.loader.store.batches import BATCH_SIZE, NO_PROPERTIES, SESSION_COUNT, Batch, BatchFuture, NodeHandle


class BatchAssignment:
    """The batches of one subgraph. Each assignment covers the nodes and edges added since the previous one."""

    def __init__(self, send_batch: Callable[[Batch], None]) -> None:
        self._send_batch = send_batch
        self._node_batches: list[Batch] = []
        self._batch_indices: list[int] = []  # Each node's index in its batch.
        self._assigned_flow_count = self._assigned_edge_count = 0
        self._unsent_batches: list[Batch] = []
        self._cross_edge_batches: deque[Batch] = deque()  # For edges that no unsent node batch can hold.
        self._sequence_numbers: dict[BatchFuture, int] = {}

    def __len__(self) -> int:
        """Return the number of assigned nodes."""
        return len(self._node_batches)

    def create_handle(self, node: int) -> NodeHandle:
        return self._node_batches[node].create_handle(self._batch_indices[node])

    def assign_to_shared_batch(self, subgraph: UnitSubgraph, batch: Batch) -> None:
        """Add all of `subgraph` to `batch`, which the caller sends."""
        self._append_nodes(subgraph, batch)
        self._assign_edges(subgraph, 0)

    def assign_to_new_batches(self, subgraph: UnitSubgraph, *, is_growing: bool) -> None:
        """Split the unassigned part of `subgraph` into batches. If `is_growing`, any node may get an edge later."""
        start = len(self)
        batch_count = max((len(subgraph.templates) - start) // BATCH_SIZE, 1)
        first_batch = Batch(returns_all_ids=is_growing)
        if batch_count == 1:
            self._append_nodes(subgraph, first_batch)
            self._unsent_batches.append(first_batch)
        else:
            batches = [Batch(returns_all_ids=is_growing) for _ in range(batch_count)]
            self._distribute_nodes(subgraph, first_batch, batches)
            self._unsent_batches += first_batch, *batches
        self._assign_edges(subgraph, start)

    def send_batches(self, *, is_growing: bool) -> None:
        """Send the new node batches, and each edge batch as soon as its dependencies are likely to be written.

        Unless `is_growing`, all remaining edge batches follow.
        """
        edge_batches, sequence_numbers = self._cross_edge_batches, self._sequence_numbers
        for batch in self._unsent_batches:
            self._send_batch(batch)
            sequence_numbers[batch.future] = latest_number = len(sequence_numbers)
            while len(edge_batches) > 1 and all(
                sequence_numbers.get(dependency, latest_number) + SESSION_COUNT <= latest_number
                for dependency in edge_batches[0].collect_dependencies()
            ):
                self._send_batch(edge_batches.popleft())
        self._unsent_batches = []
        while edge_batches and not is_growing:
            self._send_batch(edge_batches.popleft())

    def _append_nodes(self, subgraph: UnitSubgraph, batch: Batch) -> None:
        start, first_index = len(self), len(batch.templates)
        batch.templates += subgraph.templates[start:]
        batch.node_properties += subgraph.properties[start:]
        self._node_batches += [batch] * (len(batch.templates) - first_index)
        self._batch_indices += range(first_index, len(batch.templates))

    def _distribute_nodes(self, subgraph: UnitSubgraph, ancestor_batch: Batch, batches: list[Batch]) -> None:
        """Divide the new nodes evenly among `batches`.

        Ancestors that span batches go to `ancestor_batch`, so that `batches` do not depend on each other.
        """
        node_batches, parents = self._node_batches, subgraph.parents
        nodes = range(len(node_batches), len(parents))
        node_batches += [batches[offset * len(batches) // len(nodes)] for offset in range(len(nodes))]
        for ancestor in {parents[node] for node in nodes if node_batches[parents[node]] is not node_batches[node]}:
            while ancestor in nodes and node_batches[ancestor] is not ancestor_batch:
                node_batches[ancestor] = ancestor_batch
                ancestor = parents[ancestor]
        self._batch_indices += [
            node_batches[node].add_node(subgraph.templates[node], subgraph.properties[node]) for node in nodes
        ]

    def _assign_edges(self, subgraph: UnitSubgraph, start: int) -> None:
        """Add each new edge to the unsent batch that has both its nodes, or else to a cross-edge batch.

        `start` is the first node whose batch is unsent. A `CONTAINS` edge always goes to the batch of its child.
        """
        node_batches, indices = self._node_batches, self._batch_indices
        for child, parent in enumerate(subgraph.parents[start:], start):
            if parent != ROOT:
                batch = node_batches[child]
                if node_batches[parent] is batch:
                    batch.contains += indices[parent], indices[child]
                else:
                    batch.contains += batch.resolve_index(self.create_handle(parent)), indices[child]
        for source, target, operand in subgraph.flows[self._assigned_flow_count :]:
            if (batch := node_batches[source]) is node_batches[target] and source >= start:
                batch.flows += indices[source], indices[target], operand
            else:
                batch, source, target = self._assign_cross_edge(source, target)
                batch.flows += source, target, operand
        for edge in subgraph.edges[self._assigned_edge_count :]:
            source, target = edge[1], edge[2]
            if (batch := node_batches[source]) is node_batches[target] and source >= start:
                source, target = indices[source], indices[target]
            else:
                batch, source, target = self._assign_cross_edge(source, target)
            batch.edges.append((edge[0], source, target, edge[3] if len(edge) == 4 else NO_PROPERTIES))
        self._assigned_flow_count, self._assigned_edge_count = len(subgraph.flows), len(subgraph.edges)

    def _assign_cross_edge(self, source: int, target: int) -> tuple[Batch, int, int]:
        """Return a cross-edge batch that is not full, and the indices of `source` and `target` in it."""
        batches = self._cross_edge_batches
        if not batches or len(batches[-1].flows) // 3 + len(batches[-1].edges) >= 2 * BATCH_SIZE:
            batches.append(Batch())
        batch = batches[-1]
        return batch, batch.resolve_index(self.create_handle(source)), batch.resolve_index(self.create_handle(target))
