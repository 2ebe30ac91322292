"""Leases, which distinguish a running load or deletion from one whose process has died.

A lease is two properties of the load's root: `process`, its holder, and `beat`, the time of the latest heartbeat.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from neo4j import exceptions

from explorer.core.database import Database

_HEARTBEAT_INTERVAL_SECONDS = 10
_LEASE_TIMEOUT_SECONDS = 300


def get_process_key() -> str:
    """Return `pid@hostname` for this process."""
    return f"{os.getpid()}@{socket.gethostname()}"


def is_lease_active(process_key: str | None, heartbeat_age_seconds: float) -> bool:
    """Return whether a lease is still held. The exit of a local holder is detected before the lease times out."""
    if process_key is None or heartbeat_age_seconds > _LEASE_TIMEOUT_SECONDS:
        return False
    import psutil

    pid, _, hostname = process_key.partition("@")
    try:
        return hostname != socket.gethostname() or psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def maintain_lease(database: Database, load_id: int) -> Iterator[None]:
    """Renew the lease on `load_id` from a background thread until the block ends."""
    stop_event = Event()

    def send_heartbeats() -> None:
        while not stop_event.wait(_HEARTBEAT_INTERVAL_SECONDS):
            # The load or deletion encounters the same failure, and reports it.
            with suppress(exceptions.DriverError, exceptions.Neo4jError):
                database.run_write(
                    """MATCH (root:Explorer {id: $id}) WHERE NOT root:Program OR root.migration IS NOT NULL
                    SET root.beat = timestamp()""",
                    id=load_id,
                )

    Thread(target=send_heartbeats, daemon=True, name="explorer-heartbeat").start()
    try:
        yield
    finally:
        stop_event.set()
