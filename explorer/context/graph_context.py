"""The state that all operations on one connection share."""

import getpass
import os
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from neo4j import exceptions

from explorer.context.garbage_collector import GarbageCollector
from explorer.context.program_migrator import ProgramMigrator
from explorer.core.database import Database
from explorer.core.errors import DatabaseError
from explorer.core.progress import Progress
from explorer.server.connection import Connection
from explorer.server.errors import translate_database_errors


class GraphContext:
    """A connection with its user, callbacks and dialect files. `user` is empty on the managed server."""

    def __init__(
        self, connection: Connection, dialect_files: Sequence[Path], progress: Progress, warn: Callable[[str], None]
    ) -> None:
        self.connection = connection
        self.dialect_files = dialect_files
        self.progress = progress
        self.warn = warn
        self.database = Database(connection.driver, connection.database)
        self.user = "" if connection.is_managed else _get_user_name()
        self.garbage_collector = GarbageCollector(self.database, connection, progress)
        self.migrator = ProgramMigrator(self.database, dialect_files, progress)

    def prepare_unscoped_access(self) -> None:
        """Finish deletions and migrate all programs, because unscoped Cypher can match any node."""
        with self.translate_errors():
            self.garbage_collector.wait_for_deletions()
            self.migrator.migrate_programs(self.garbage_collector.outdated_program_ids)

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Re-raise the exceptions of the driver and the server as `DatabaseError`."""
        try:
            with translate_database_errors():
                yield
        except (exceptions.Neo4jError, exceptions.DriverError) as error:
            raise DatabaseError(f"Neo4j refused a request: {getattr(error, 'message', None) or error}") from error


def _get_user_name() -> str:
    return os.environ.get("EXPLORER_USER") or f"{getpass.getuser()}.{socket.gethostname()}"
