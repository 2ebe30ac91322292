"""A loaded program, and the scopes in which it is queried."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from explorer.context.graph_context import GraphContext
from explorer.core.errors import DatabaseError
from explorer.queries.programs.catalog import ProgramInfo, fetch_programs
from explorer.queries.programs.scope import ModuleSelector, Scope, resolve_scope


@dataclass(frozen=True)
class ProgramContext:
    """A program's metadata. `load_outcome` is "loaded", "replaced" or "unchanged", and that took `load_seconds`."""

    graph: GraphContext
    info: ProgramInfo
    load_outcome: str = "unchanged"
    load_seconds: float = 0

    @property
    def is_owned(self) -> bool:
        """Whether the program belongs to the current user."""
        return self.info.user == self.graph.user

    @property
    def label(self) -> str:
        """The name, followed by `@user` if the program belongs to another user."""
        return self.info.name if self.is_owned else f"{self.info.name}@{self.info.user}"

    @contextmanager
    def open_scope(self, at: ModuleSelector = None, *, allow_all: bool = False) -> Iterator[Scope]:
        """Yield the modules that `at` selects, under `detect_removal`. An outdated program is migrated first."""
        with self.detect_removal():
            self.graph.migrator.migrate_program(self.info)
            yield resolve_scope(self.graph.database, self.info, at, allow_all=allow_all)

    @contextmanager
    def detect_removal(self) -> Iterator[None]:
        """Raise `DatabaseError` if the program was removed or replaced while the block ran.

        The block's result, or its exception, may then be based on a partly deleted graph.
        """
        with self.graph.translate_errors():
            try:
                yield
            except Exception:
                self._check_program_exists()
                raise
            self._check_program_exists()

    def _check_program_exists(self) -> None:
        if not fetch_programs(self.graph.database, [self.info.id]):
            raise DatabaseError(
                f"Program {self.info.name!r} was removed or replaced during the query. Retry the command."
            )


def list_programs(graph: GraphContext) -> list[ProgramContext]:
    """Return the loaded programs of all users, sorted by name."""
    with graph.translate_errors():
        return [ProgramContext(graph, info) for info in fetch_programs(graph.database)]
