"""A time limit on a function that both queries the database and computes in Python."""

import ctypes
import secrets
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Event, Lock, Thread
from typing import Any, TypeVar

import neo4j

from explorer.core.database import Database
from explorer.queries.adhoc.executor import cancel_query

ResultT = TypeVar("ResultT")


class _Cancelled(BaseException):
    """Unwinds a worker thread whose result is no longer awaited."""


@dataclass(frozen=True)
class _CancellableDatabase(Database):
    """`driver_lock` is held during each query, and `query_id` identifies its transaction."""

    query_id: str = field(default_factory=lambda: secrets.token_hex(8))
    cancelled: Event = field(default_factory=Event)
    driver_lock: Lock = field(default_factory=Lock)

    def fetch_all(self, cypher: str, /, **parameters: Any) -> list[neo4j.Record]:
        with self.driver_lock, self.open_session() as session:
            self._check_cancelled()
            records = list(session.run(neo4j.Query(cypher, metadata={"explorer": self.query_id}), parameters))
        self._check_cancelled()
        return records

    def _check_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise _Cancelled


def run_with_timeout(function: Callable[[Database], ResultT], database: Database, timeout_seconds: float) -> ResultT:
    """Call `function` with a handle to `database`. After `timeout_seconds`, stop it and raise `TimeoutError`."""
    handle, future = _CancellableDatabase(database.driver, database.name), Future[ResultT]()

    def run_function() -> None:
        try:
            try:
                future.set_result(function(handle))
            except Exception as error:
                future.set_exception(error)
        except _Cancelled:
            pass

    worker = Thread(target=run_function, daemon=True, name="explorer-rule")
    worker.start()
    try:
        return future.result(timeout_seconds)
    finally:
        if not future.done():
            _stop_worker(worker, handle, database)


def _stop_worker(worker: Thread, handle: _CancellableDatabase, database: Database) -> None:
    handle.cancelled.set()
    # An asynchronous exception inside the driver could corrupt its connection pool, so there the query is terminated.
    if handle.driver_lock.acquire(blocking=False):
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(worker.ident or 0), ctypes.py_object(_Cancelled))
        handle.driver_lock.release()
    else:
        cancel_query(database, handle.query_id)
