"""Collect subgraphs, nodes and edges into batches, and add the properties that the store maintains."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from explorer.loader.records import CONTROL, ROOT, BuildSubgraph, NodeTemplate, Properties, UnitSubgraph
from explorer.loader.store.batch_assignment import BatchAssignment
from explorer.loader.store.batches import BATCH_SIZE, NO_PROPERTIES, Batch, BatchSender, NodeHandle


@dataclass(frozen=True)
class SubgraphHandles:
    """The nodes of a subgraph that external edges attach to. `roots` is keyed by node index, in `unit_ids` order."""

    roots: dict[int, NodeHandle]
    unit_ids: list[int]
    child_containers: list[NodeHandle]


class GraphWriter:
    """Writes the graph of one load. `on_queued` is called with the `len` of each batch that is sent.

    Every node is written together with the edge from its parent, so an aborted load leaves no unreachable nodes.
    `node_count` and `label_counts` cover the nodes of subgraphs only.
    """

    def __init__(self, sender: BatchSender, unit_ids: range, on_queued: Callable[[int], None]) -> None:
        self.node_count = 0
        self.label_counts: Counter[str] = Counter()
        self._sender, self._unit_ids, self._on_queued = sender, iter(unit_ids), on_queued
        self._node_batch, self._edge_batch = Batch(), Batch()
        self._deferred_updates: list[tuple[NodeHandle, Properties]] = []
        self._block_templates: dict[NodeTemplate, NodeTemplate] = {}

    def add_node(
        self, template: NodeTemplate, properties: Mapping[str, object], parent: NodeHandle, edge_type: str
    ) -> NodeHandle:
        """Add a node, and an edge of `edge_type` to it from `parent`."""
        batch = self._node_batch
        index = batch.add_node(template, properties)
        batch.edges.append((edge_type, batch.resolve_index(parent), index, NO_PROPERTIES))
        return batch.create_handle(index)

    def add_edge(
        self, edge_type: str, source: NodeHandle, target: NodeHandle, properties: Mapping[str, object] = NO_PROPERTIES
    ) -> None:
        """Add an edge. A `CONTAINS` edge cannot have `properties`."""
        batch = self._node_batch if source.future is target.future is self._node_batch.future else self._edge_batch
        if edge_type == "CONTAINS":
            batch.contains += batch.resolve_index(source), batch.resolve_index(target)
        else:
            batch.edges.append((edge_type, batch.resolve_index(source), batch.resolve_index(target), properties))

    def defer_update(self, node: NodeHandle, properties: Properties) -> None:
        """Record `properties` that were unavailable when `node` was added. `finish_writes` stores them."""
        self._deferred_updates.append((node, properties))

    def write_subgraph(
        self, build_subgraph: BuildSubgraph, unit_properties: Properties
    ) -> tuple[UnitSubgraph, SubgraphHandles]:
        """Build a subgraph and write it, incrementally if it is large. Each root gets `unit_properties`."""
        self._sender.apply_backpressure()
        assignment, unit_ids = BatchAssignment(self._send_batch), [next(self._unit_ids)]

        def write_stable_nodes(subgraph: UnitSubgraph) -> None:
            self._add_store_properties(subgraph, range(len(assignment), len(subgraph.templates)), unit_ids[0])
            if not assignment:
                _mark_unit_root(subgraph, 0, unit_ids[0], unit_properties)
            # The batch gets a copy, because the reader may change the root's properties while a thread sends them.
            root_properties = subgraph.properties[0]
            subgraph.properties[0] = dict(root_properties)
            assignment.assign_to_new_batches(subgraph, is_growing=True)
            subgraph.properties[0] = root_properties
            assignment.send_batches(is_growing=True)

        subgraph = build_subgraph(write_stable_nodes)
        roots = [index for index, parent in enumerate(subgraph.parents) if parent == ROOT]
        unit_ids += [next(self._unit_ids) for _ in roots[1:]]
        common_properties = _summarize_edges(subgraph) | ({"group": unit_ids[0]} if len(roots) > 1 else {})
        starts, stops = [0, *roots[1:]], [*roots[1:], len(subgraph.templates)]
        for start, stop, root, unit_id in zip(starts, stops, roots, unit_ids, strict=True):
            self._add_store_properties(subgraph, range(max(start, len(assignment)), stop), unit_id)
            subgraph.properties[root] |= self._count_nodes(subgraph.templates[start:stop]) | common_properties
            if assignment:
                self.defer_update(assignment.create_handle(root), subgraph.properties[root])
            else:
                _mark_unit_root(subgraph, root, unit_id, unit_properties)
        if assignment or len(subgraph.templates) > BATCH_SIZE:
            assignment.assign_to_new_batches(subgraph, is_growing=False)
        else:
            assignment.assign_to_shared_batch(subgraph, self._node_batch)
        root_handles = {root: assignment.create_handle(root) for root in roots}
        container_handles = [assignment.create_handle(node) for node in subgraph.child_containers]
        assignment.send_batches(is_growing=False)
        self.flush_full_batches()
        return subgraph, SubgraphHandles(root_handles, unit_ids, container_handles)

    def flush_full_batches(self) -> None:
        if len(self._edge_batch) >= BATCH_SIZE:
            self._sender.apply_backpressure()
            self.flush_batches()
        elif len(self._node_batch) >= BATCH_SIZE:
            self.flush_node_batch()

    def flush_node_batch(self) -> None:
        batch, self._node_batch = self._node_batch, Batch()
        self._send_batch(batch)

    def flush_batches(self) -> None:
        """Send the node batch, and then the edge batch, which may depend on it."""
        self.flush_node_batch()
        batch, self._edge_batch = self._edge_batch, Batch()
        self._send_batch(batch)

    def finish_writes(self) -> None:
        """Wait until every sent batch is written, and then apply the deferred updates."""
        self._sender.drain_queue()
        self._sender.update_nodes(self._deferred_updates)

    def _send_batch(self, batch: Batch) -> None:
        if batch.templates or batch.contains or batch.flows or batch.edges:
            self._on_queued(len(batch))
            self._sender.send_batch(batch)

    def _add_store_properties(self, subgraph: UnitSubgraph, nodes: range, unit_id: int) -> None:
        """Set `order` and `owner` on `nodes`, and `loop_depth` on the blocks among them."""
        for index in nodes:
            properties = subgraph.properties[index]
            properties["order"], properties["owner"] = index, unit_id
        templates, block_templates = subgraph.templates[nodes.start : nodes.stop], self._block_templates
        for template in set(templates):
            if "Block" in template.labels and template not in block_templates:
                # The derivation step increases this for the blocks in loops.
                block_templates[template] = NodeTemplate(template.labels, {**template.properties, "loop_depth": 0})
        subgraph.templates[nodes.start : nodes.stop] = map(block_templates.get, templates, templates)

    def _count_nodes(self, templates: list[NodeTemplate]) -> Properties:
        """Add the nodes of one unit to the totals, and return the unit's op and loop counts."""
        op_counts: Counter[str] = Counter()
        loop_count = 0
        self.node_count += len(templates)
        for template, count in Counter(templates).items():
            self.label_counts.update(dict.fromkeys(template.labels, count))
            if "Loop" in template.labels:
                loop_count += count
            if "Op" in template.labels:
                op_counts[str(template.properties["name"])] += count
        return {"op_names": list(op_counts), "op_counts": list(op_counts.values()), "loops": loop_count}


def _mark_unit_root(subgraph: UnitSubgraph, root: int, unit_id: int, properties: Properties) -> None:
    template = subgraph.templates[root]
    unit_properties = {**template.properties, **properties, "id": unit_id}
    subgraph.templates[root] = NodeTemplate((*template.labels, "Unit"), unit_properties)


def _summarize_edges(subgraph: UnitSubgraph) -> Properties:
    """Return the `edge_types` and `backward` properties, omitting an empty one.

    Every cycle has an edge that goes backward in `order`, so cycle detection skips the units that have none.
    """
    templates = subgraph.templates
    backward_types = {edge[0] for edge in subgraph.edges if edge[1] >= edge[2] and edge[0] in ("BRANCHES_TO", "FEEDS")}
    if any(
        source >= target and operand != CONTROL and "Argument" not in templates[target].labels
        for source, target, operand in subgraph.flows
    ):
        backward_types.add("FLOWS_TO")
    summary = {"edge_types": {edge[0] for edge in subgraph.edges}, "backward": backward_types}
    return {name: sorted(edge_types) for name, edge_types in summary.items() if edge_types}
