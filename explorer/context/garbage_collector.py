"""Deleting the nodes of removed programs and of failed loads, in the background where there are many."""

import os
import subprocess
import sys
import time
from contextlib import closing, suppress

from neo4j import exceptions

from explorer.core.database import Database
from explorer.core.progress import Progress, ignore_progress
from explorer.loader.store import catalog, garbage_collection
from explorer.server.connection import Connection, open_connection

# Deleting this many nodes takes about as long as starting a background process.
_MAX_FOREGROUND_NODES = 10_000
_POLL_INTERVAL_SECONDS = 0.1


class GarbageCollector:
    """Deletes orphaned loads.

    To save queries, its scan also reports whether the store is initialized, and sets `outdated_program_ids`.
    """

    def __init__(self, database: Database, connection: Connection, progress: Progress) -> None:
        self._database, self._connection, self._progress = database, connection, progress
        self.outdated_program_ids: list[int] = []
        self._is_store_initialized = False
        self._background_process: subprocess.Popen[bytes] | None = None

    def initialize_store(self) -> None:
        """Create the indexes and the store node, unless they are known to exist."""
        if not self._is_store_initialized:
            catalog.initialize_store(self._database)
            self._is_store_initialized = True

    def collect_garbage(self) -> None:
        """Delete small orphaned loads immediately, and large ones in a process that outlives this one."""
        unleased = [load for load in self._scan_store() if not load.is_leased]
        small = [load for load in unleased if load.node_count is not None and load.node_count <= _MAX_FOREGROUND_NODES]
        with suppress(exceptions.Forbidden):  # A read-only account leaves the deletion to other users.
            for load in small:
                garbage_collection.delete_orphaned_load(self._database, load)
        if len(small) < len(unleased):
            self._start_background_process()

    def wait_for_deletions(self) -> None:
        """Block until removed programs are deleted, because unscoped Cypher would match their nodes."""
        task, has_waited = "Waiting until removed programs are deleted", False
        while pending := [load for load in self._scan_store() if not (load.is_loading and load.is_leased)]:
            self._progress(task, 0, None)
            has_waited = True
            if unleased := [load for load in pending if not load.is_leased]:
                garbage_collection.delete_orphaned_load(self._database, unleased[0])
            else:
                time.sleep(_POLL_INTERVAL_SECONDS)
        if has_waited:
            self._progress(task, 1, 1)

    def _scan_store(self) -> list[garbage_collection.OrphanedLoad]:
        status = garbage_collection.fetch_store_status(self._database)
        self._is_store_initialized, loads, self.outdated_program_ids = status
        return loads

    def _start_background_process(self) -> None:
        if self._background_process and self._background_process.poll() is None:
            return
        connection = self._connection
        # Connect as to an external server, so that the process never restarts a server that the user has stopped.
        credentials = {
            "EXPLORER_NEO4J_URI": connection.uri,
            "NEO4J_USERNAME": connection.user,
            "NEO4J_PASSWORD": connection.password,
            "NEO4J_DATABASE": connection.database,
        }
        self._background_process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env=os.environ | credentials,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


if __name__ == "__main__":
    with closing(open_connection()) as _connection:
        _database = Database(_connection.driver, _connection.database)
        GarbageCollector(_database, _connection, ignore_progress).wait_for_deletions()
