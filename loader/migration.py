"""Migrate a stored program from format 1 to format 2, which adds the dependence facts. No input file is read."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from explorer.core.database import Database
from explorer.core.ids import get_unit_ids
from explorer.core.progress import Progress
from explorer.core.recursion import allow_deep_recursion
from explorer.loader.readers.registry import ReaderContext, get_dependence_reader
from explorer.loader.store.catalog import FORMAT_VERSION, upgrade_store_format
from explorer.loader.store.migration_lease import LeasedDatabase, LeaseLostError, acquire_migration_lease
from explorer.loader.store.stored_units import UnitGroup, fetch_node_rows, fetch_unit_groups, restore_subgraph
from explorer.loader.store.subgraph_appender import SubgraphAppender

_MAX_OPS_PER_CHECKPOINT = 5000
_SAVE_CHECKPOINT = "MATCH (root:Explorer {id: $id}) SET root.migrated_group = $group, root.nodes = root.nodes + $count"
_FINISH_MIGRATION = "MATCH (root:Explorer {id: $id}) SET root.format = $format REMOVE root.migrated_group"


def migrate_program(
    database: Database, program_id: int, name: str, dialect_files: Sequence[Path], progress: Progress
) -> None:
    """Return when the program is in the current format or is removed. `name` is for `progress`.

    If another client is migrating it, wait for that one. If one was interrupted, resume at its last checkpoint.
    """
    task = f"Migrating {name} to format {FORMAT_VERSION}"
    context = ReaderContext(lambda file, line, message: None, dialect_files)
    upgrade_store_format(database)
    while True:
        with (
            suppress(LeaseLostError),
            acquire_migration_lease(database, program_id, lambda: progress(task, 0, None)) as lease,
            allow_deep_recursion(),
        ):
            if lease:
                leased_database, program = lease
                for completed, total in _add_dependence_facts(leased_database, program, context):
                    progress(task, completed, total)
                leased_database.run_write(_FINISH_MIGRATION, id=program_id, format=FORMAT_VERSION)
            progress(task, 1, 1)
            return


def _add_dependence_facts(
    database: LeasedDatabase, program: Mapping[str, Any], context: ReaderContext
) -> Iterator[tuple[int, int]]:
    """Migrate the remaining units. Before each checkpoint's units, yield the completed and the total op count."""
    if not (reader := get_dependence_reader(program["ir"])):
        return
    groups = fetch_unit_groups(database, get_unit_ids(program["id"]), program["load"])
    groups = [group for group in groups if group.id > program.get("migrated_group", -1)]
    completed, total = 0, sum(group.op_count for group in groups)
    for chunk in _split_groups(groups):
        yield completed, total
        chunk_rows = fetch_node_rows(database, chunk, program["load"])
        # If the program was removed during the read, the rows may be incomplete.
        with database.open_session("WRITE") as session:
            session.execute_write(database.check_lease)
        appender = SubgraphAppender(database)
        for stored in map(restore_subgraph, chunk_rows):
            stored_edge_count, stored_flow_count = len(stored.subgraph.edges), len(stored.subgraph.flows)
            reader.add_dependence_facts(stored.subgraph, context)
            appender.append_subgraph(stored, stored_edge_count, stored_flow_count)
        appender.finish_writes()
        database.run_write(_SAVE_CHECKPOINT, id=program["id"], group=chunk[-1].id, count=appender.node_count)
        completed += sum(group.op_count for group in chunk)


def _split_groups(groups: Sequence[UnitGroup]) -> Iterator[list[UnitGroup]]:
    """Yield consecutive groups with at most `_MAX_OPS_PER_CHECKPOINT` ops in total, or one larger group."""
    chunk, op_count = list[UnitGroup](), 0
    for group in groups:
        if chunk and op_count + group.op_count > _MAX_OPS_PER_CHECKPOINT:
            yield chunk
            chunk, op_count = [], 0
        chunk.append(group)
        op_count += group.op_count
    if chunk:
        yield chunk
