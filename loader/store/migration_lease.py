"""The lease that gives one client the exclusive right to migrate a program.

It adds a token, `migration`, to the `process` and `beat` of an ordinary lease. Removing the program clears `process`.
"""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import neo4j

from explorer.core.database import Database
from explorer.loader.store.catalog import FORMAT_VERSION
from explorer.loader.store.leases import get_process_key, is_lease_active, maintain_lease

_POLL_INTERVAL_SECONDS = 0.2
# Setting a property acquires the write lock, so that the reads after it are current.
_LOCK_ROOT = "MATCH (root:Explorer {id: $id}) SET root.lock = true REMOVE root.lock WITH root"
_READ_LEASE = f"{_LOCK_ROOT} WHERE root:Program AND root.format < $format RETURN root, timestamp()"
_ACQUIRE_LEASE = "MATCH (root:Explorer {id: $id}) SET root += {migration: $token, process: $process, beat: timestamp()}"
_CHECK_LEASE = f"{_LOCK_ROOT} WHERE root:Program AND root.migration = $token RETURN root.id"
_RELEASE_LEASE = (
    f"{_LOCK_ROOT} WHERE root:Program AND root.migration = $token REMOVE root.migration, root.process, root.beat"
)


class LeaseLostError(Exception):
    """The program was removed, or another client acquired its expired lease."""


@dataclass(frozen=True)
class LeasedDatabase(Database):
    """A database whose `run_write` commits only while `token` holds the lease on the program."""

    program_id: int
    token: str

    def run_write(self, cypher: str, /, **parameters: Any) -> list[neo4j.Record]:
        def run_statement(transaction: neo4j.ManagedTransaction) -> list[neo4j.Record]:
            self.check_lease(transaction)
            return list(transaction.run(cypher, parameters))

        with self.open_session("WRITE") as session:
            return session.execute_write(run_statement)

    def check_lease(self, transaction: neo4j.ManagedTransaction) -> None:
        """Lock the program until `transaction` ends. Raise `LeaseLostError` if the lease is no longer held."""
        if not transaction.run(_CHECK_LEASE, id=self.program_id, token=self.token).single():
            raise LeaseLostError


@contextmanager
def acquire_migration_lease(
    database: Database, program_id: int, on_wait: Callable[[], None]
) -> Iterator[tuple[LeasedDatabase, dict[str, Any]] | None]:
    """Wait for the lease, and yield the program's properties. Yield None if it was migrated or removed meanwhile."""
    token = secrets.token_hex(6)

    def try_acquire(transaction: neo4j.ManagedTransaction) -> tuple[bool, dict[str, Any] | None]:
        if not (row := transaction.run(_READ_LEASE, id=program_id, format=FORMAT_VERSION).single()):
            return False, None
        root, server_time_ms = row
        if root["migration"] and is_lease_active(root["process"], (server_time_ms - root["beat"]) / 1000):
            return True, None
        transaction.run(_ACQUIRE_LEASE, id=program_id, token=token, process=get_process_key()).consume()
        return False, dict(root)

    try:
        while True:
            with database.open_session("WRITE") as session:
                is_busy, properties = session.execute_write(try_acquire)
            if not is_busy:
                break
            on_wait()
            time.sleep(_POLL_INTERVAL_SECONDS)
        with maintain_lease(database, program_id):
            leased_database = LeasedDatabase(database.driver, database.name, program_id, token)
            yield None if properties is None else (leased_database, properties)
    finally:
        # If the server is unreachable, a later command detects that this process has exited.
        with suppress(neo4j.exceptions.DriverError, neo4j.exceptions.Neo4jError):
            database.run_write(_RELEASE_LEASE, id=program_id, token=token)
