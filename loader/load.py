"""Load one input into the graph atomically."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from neo4j import exceptions

from explorer.core.database import Database
from explorer.core.errors import format_diagnostic
from explorer.core.paths import escape_surrogates
from explorer.core.progress import Progress
from explorer.core.recursion import allow_deep_recursion
from explorer.loader.inputs import ProgramInput, compute_settings_digest
from explorer.loader.load_progress import LoadProgress
from explorer.loader.readers.registry import ReaderContext
from explorer.loader.records import ParsedInput
from explorer.loader.store import catalog
from explorer.loader.store.batches import BatchSender, NodeHandle
from explorer.loader.store.garbage_collection import release_load
from explorer.loader.store.leases import maintain_lease
from explorer.loader.store.source_text import write_source_text
from explorer.loader.store.versions import SnapshotWriter
from explorer.loader.store.writer import GraphWriter

_MAX_LOADS_BETWEEN_COLLECTIONS = 32


@dataclass(frozen=True)
class LoadResult:
    """The result of a load. `outcome` is "loaded", "replaced" or "unchanged".

    `has_orphaned_nodes` means that nodes await garbage collection: those of the replaced program, or those of this load
    if a concurrent load of the same input committed first.
    """

    program_id: int
    outcome: str
    has_orphaned_nodes: bool = False


class Loader:
    """Loads inputs for `user`. `derive` receives a load's unit ids after they are written and before the commit."""

    def __init__(
        self,
        database: Database,
        user: str,
        dialect_files: Sequence[Path],
        derive: Callable[[range], None],
        progress: Progress,
        warn: Callable[[str], None],
    ) -> None:
        self._database, self._user, self._derive, self._progress = database, user, derive, progress
        self._settings_digest = compute_settings_digest(dialect_files)
        self._reader_context = ReaderContext(
            lambda file, line, message: warn(format_diagnostic(file, line, "warning", message)), dialect_files
        )

    def begin_load(self, source: ProgramInput, name: str | None) -> Callable[[], LoadResult]:
        """Read `source` and send its batches. Return a function that waits for them and commits the program.

        The caller must call that function exactly once, and may do so in another thread.
        """
        path = escape_surrogates(str(source.path)) if source.path else None
        identity = catalog.ProgramIdentity(self._user, path, name, source.compute_digest(self._settings_digest))
        with self._database.open_session("WRITE") as session:
            programs = session.execute_read(catalog.fetch_related_programs, identity)
        if unchanged_program := catalog.find_unchanged_program(programs, identity):
            return lambda: LoadResult(unchanged_program["id"], "unchanged")
        # `finish_load` takes over `stack`. The recursion block is not on it, because it must end in this thread.
        with ExitStack() as stack, allow_deep_recursion():
            stack.enter_context(_GC_SUSPENSION.suspend_collection())
            ir, parsed_input = source.parse_files(self._reader_context)
            load = catalog.create_load(self._database)
            load_progress = LoadProgress(f"Loading {source.display_name}", parsed_input.snapshot_count, self._progress)
            rollback = stack.enter_context(ExitStack())
            rollback.callback(self._abort_load, load, load_progress)
            stack.callback(load_progress.report_completion)
            stack.enter_context(maintain_lease(self._database, load.id))
            sender = stack.enter_context(closing(BatchSender(self._database, load_progress.record_written_batch)))
            writer = GraphWriter(sender, load.unit_ids, load_progress.record_queued_batch)
            counts = _write_input(writer, load, parsed_input, load_progress)
            properties = {"ir": ir, "pipeline": parsed_input.is_pipeline, **counts}
            resources = stack.pop_all()

        def finish_load() -> LoadResult:
            with resources:
                writer.finish_writes()
                self._derive(load.unit_ids)
                program_id, has_replaced = catalog.commit_load(self._database, load, identity, properties)
                if program_id != load.id:
                    return LoadResult(program_id, "unchanged", has_orphaned_nodes=True)
                rollback.pop_all()
            return LoadResult(program_id, "replaced" if has_replaced else "loaded", has_orphaned_nodes=has_replaced)

        return finish_load

    def _abort_load(self, load: catalog.LoadRoot, load_progress: LoadProgress) -> None:
        # If the server is unreachable, a later command detects that this process has exited.
        with suppress(exceptions.DriverError, exceptions.Neo4jError):
            release_load(self._database, load, load_progress.queued_size)


def _write_input(
    writer: GraphWriter, load: catalog.LoadRoot, parsed_input: ParsedInput, load_progress: LoadProgress
) -> dict[str, int]:
    """Send the snapshots and the source text of `parsed_input`. Return the size properties of the program."""
    root = NodeHandle.wrap_element_id(load.element_id)
    snapshot_writer = SnapshotWriter(writer, root, load.token, is_pipeline=parsed_input.is_pipeline)
    for snapshot in parsed_input.snapshots:
        snapshot_writer.write_snapshot(snapshot)
        load_progress.record_snapshot()
    snapshot_writer.close_open_versions()
    for file in parsed_input.source_files:
        write_source_text(writer, root, file)
    writer.flush_batches()
    return {
        "modules": snapshot_writer.module_count,
        "functions": writer.label_counts["Function"],
        "ops": writer.label_counts["Op"],
        "nodes": writer.node_count,
    }


class _GcSuspension:
    """Counts the loads that need Python's cyclic garbage collector off. It would only rescan millions of records."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._active_count = self._uncollected_count = 0
        self._was_enabled = False

    @contextmanager
    def suspend_collection(self) -> Iterator[None]:
        """Disable the collector until the last overlapping block ends. Any thread may exit the block."""
        with self._lock:
            if not self._active_count:
                self._was_enabled = gc.isenabled()
                self._uncollected_count = 0
                gc.disable()
            self._active_count += 1
        try:
            yield
        finally:
            with self._lock:
                self._active_count -= 1
                self._uncollected_count += 1
                if self._was_enabled and not self._active_count:
                    gc.enable()
                elif self._was_enabled and self._uncollected_count >= _MAX_LOADS_BETWEEN_COLLECTIONS:
                    # The loads of a directory may overlap without a gap, and each leaves reference cycles behind.
                    self._uncollected_count = 0
                    gc.collect()


_GC_SUSPENSION = _GcSuspension()
