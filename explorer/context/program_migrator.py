"""Migrating programs that an earlier release stored, before they are queried."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from neo4j import exceptions

from explorer.core.database import Database
from explorer.core.errors import DatabaseError
from explorer.core.progress import Progress
from explorer.loader.store.catalog import FORMAT_VERSION
from explorer.queries.programs.catalog import ProgramInfo, fetch_programs

_READ_ONLY_CODES = ("Forbidden", "ReadOnly", "AccessMode")


class ProgramMigrator:
    """Remembers the programs that it has migrated, because their `ProgramInfo` keeps the earlier format."""

    def __init__(self, database: Database, dialect_files: Sequence[Path], progress: Progress) -> None:
        self._database, self._dialect_files, self._progress = database, dialect_files, progress
        self._migrated_ids: set[int] = set()

    def migrate_program(self, program: ProgramInfo) -> None:
        """Migrate `program` if it is outdated. Raise `DatabaseError` if that needs write access that is missing."""
        if program.format >= FORMAT_VERSION or program.id in self._migrated_ids:
            return
        from explorer.loader.migration import migrate_program

        try:
            # Another client may have migrated it since, and then no write access is needed.
            if any(current.format < FORMAT_VERSION for current in fetch_programs(self._database, [program.id])):
                migrate_program(self._database, program.id, program.name, self._dialect_files, self._progress)
        except exceptions.Neo4jError as error:
            if not any(code in (error.code or "") for code in _READ_ONLY_CODES):
                raise
            raise DatabaseError(
                f"Program {program.name!r} is stored in format {program.format}, and its migration to format "
                f"{FORMAT_VERSION} needs write access to the database.\n"
                "Run `explorer query 'RETURN 1'` once with write access, which migrates all programs."
            ) from error
        self._migrated_ids.add(program.id)

    def migrate_programs(self, program_ids: Iterable[int]) -> None:
        """Migrate the outdated programs among `program_ids`."""
        if ids := list(program_ids):
            for program in fetch_programs(self._database, ids):
                self.migrate_program(program)
