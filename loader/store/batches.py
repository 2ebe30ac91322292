"""Batches of several thousand nodes and edges, and the thread pool that writes them on concurrent sessions."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from importlib.resources import files
from threading import Lock
from typing import NamedTuple

from explorer.core.database import Database
from explorer.core.errors import DatabaseError
from explorer.loader.records import CONTROL, NodeTemplate, Properties

BATCH_SIZE = 2000  # In larger batches, Neo4j takes longer per node.
SESSION_COUNT = 3
NO_PROPERTIES: Mapping[str, object] = {}
_MAX_PENDING_BATCHES = 2 * SESSION_COUNT
_WRITE_BATCH = files(__package__).joinpath("write_batch.cypher").read_text(encoding="utf-8")

BatchFuture = Future[dict[int, str]]  # The element ids of a written batch's requested nodes, by index.


class NodeHandle(NamedTuple):
    """A reference to a node that may not be written yet. Other batches can use it as the endpoint of an edge."""

    future: BatchFuture
    batch_index: int

    @classmethod
    def wrap_element_id(cls, element_id: str) -> "NodeHandle":
        """Return a handle to a node that is already stored."""
        future: BatchFuture = Future()
        future.set_result({0: element_id})
        return cls(future, 0)

    def await_element_id(self) -> str:
        """Block until the node's batch is written, and return its element id."""
        return self.future.result()[self.batch_index]


class Batch:
    """The nodes and edges of one statement. Edges refer to nodes by index; nodes of other batches are negative."""

    def __init__(self, *, returns_all_ids: bool = False) -> None:
        self.templates: list[NodeTemplate] = []
        self.node_properties: list[Mapping[str, object]] = []
        self.contains: list[int] = []  # parent, child, parent, child, …
        self.flows: list[int] = []  # source, target, operand, …
        self.edges: list[tuple[str, int, int, Mapping[str, object]]] = []
        self.future: BatchFuture = Future()
        self._external_indices: dict[NodeHandle, int] = {}
        self._requested_indices: set[int] = set()
        self._returns_all_ids = returns_all_ids

    def __len__(self) -> int:
        """Return the cost of writing the batch, in nodes. An edge costs about a quarter of a node."""
        return len(self.templates) + (len(self.contains) // 2 + len(self.flows) // 3 + len(self.edges)) // 4

    def add_node(self, template: NodeTemplate, properties: Mapping[str, object]) -> int:
        """Add a node, and return its index."""
        self.templates.append(template)
        self.node_properties.append(properties)
        return len(self.templates) - 1

    def create_handle(self, index: int) -> NodeHandle:
        """Return a handle to the node at `index`. Without `returns_all_ids`, call this before the batch is sent."""
        if not self._returns_all_ids:
            self._requested_indices.add(index)
        return NodeHandle(self.future, index)

    def resolve_index(self, node: NodeHandle) -> int:
        """Return the index by which edges refer to `node`. If it is in another batch, that one must be sent first."""
        if node.future is self.future:
            return node.batch_index
        # External nodes follow the new nodes in reverse order, so that Cypher's negative list indices address them.
        return self._external_indices.setdefault(node, -1 - len(self._external_indices))

    def collect_dependencies(self) -> set[BatchFuture]:
        """Return the futures of the batches that must be written before this one."""
        return {node.future for node in self._external_indices}

    def execute_statement(self, database: Database) -> dict[int, str]:
        """Write the batch in one transaction, and return the result for `future`."""
        template_indices = {template: index for index, template in enumerate(dict.fromkeys(self.templates))}
        requested_indices = list(range(len(self.templates)) if self._returns_all_ids else self._requested_indices)
        records = database.run_write(
            _WRITE_BATCH,
            template_labels=[template.labels for template in template_indices],
            template_properties=[template.properties for template in template_indices],
            node_templates=[template_indices[template] for template in self.templates],
            node_properties=self.node_properties,
            external_ids=[node.await_element_id() for node in reversed(self._external_indices)],
            contains=self.contains,
            flows=self.flows,
            control=CONTROL,
            edges=self.edges,
            requested_indices=requested_indices,
        )
        if not records:
            raise DatabaseError("Another client deleted nodes of this load while it was running. Retry the load.")
        return dict(zip(requested_indices, records[0]["ids"], strict=True))


class BatchSender:
    """Writes batches in background threads. The exception of a failed batch is raised by a later call.

    `on_written` is called in a background thread with the `len` of each written batch.
    """

    def __init__(self, database: Database, on_written: Callable[[int], None]) -> None:
        self._database, self._on_written = database, on_written
        self._pool = ThreadPoolExecutor(SESSION_COUNT, thread_name_prefix="explorer-writer")
        self._pending_writes: deque[Future[None]] = deque()
        self._edge_batch_lock = Lock()

    def send_batch(self, batch: Batch) -> None:
        """Queue `batch` without blocking. Its dependencies must have been sent."""
        self._pending_writes.append(self._pool.submit(self._write_batch, batch))
        while self._pending_writes and self._pending_writes[0].done():
            self._pending_writes.popleft().result()

    def apply_backpressure(self) -> None:
        """Block while the queue is long. Call this before reading more input, to bound memory use."""
        self.drain_queue(max_pending=_MAX_PENDING_BATCHES)

    def drain_queue(self, max_pending: int = 0) -> None:
        """Block until at most `max_pending` batches are unwritten."""
        while len(self._pending_writes) > max_pending:
            self._pending_writes.popleft().result()

    def update_nodes(self, updates: Sequence[tuple[NodeHandle, Properties]]) -> None:
        """Add properties to written nodes, synchronously."""
        if updates:
            self._database.run_write(
                "UNWIND $updates AS row MATCH (node) WHERE elementId(node) = row[0] SET node += row[1]",
                updates=[(node.await_element_id(), properties) for node, properties in updates],
            )

    def close(self) -> None:
        """Cancel the queued batches, and wait for the running ones."""
        # A batch is queued after its dependencies, so no running batch waits for a canceled one.
        self._pool.shutdown(cancel_futures=True)

    def _write_batch(self, batch: Batch) -> None:
        try:
            wait(batch.collect_dependencies())
            # Edge-only batches lock the same nodes, and would deadlock each other.
            with nullcontext() if batch.templates else self._edge_batch_lock:
                batch.future.set_result(batch.execute_statement(self._database))
        except BaseException as error:
            batch.future.set_exception(error)
            raise
        self._on_written(len(batch))
