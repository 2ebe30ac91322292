"""A connection to the database, and the programs in it."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self, Unpack

from explorer.api.program import DEFAULT_TIMEOUT_SECONDS, Program, audit_programs
from explorer.context.graph_context import GraphContext
from explorer.context.program_context import list_programs
from explorer.context.program_resolver import ProgramResolver
from explorer.core.errors import InputError, QuestionError
from explorer.core.paths import StrPath
from explorer.core.progress import Progress, ignore_progress
from explorer.loader.store import catalog
from explorer.queries.adhoc.executor import cancel_query, execute_query
from explorer.queries.adhoc.results import Answer, convert_result
from explorer.server.connection import open_connection

if TYPE_CHECKING:
    from py2neo import Graph as Py2neoGraph
    from py2neo import Subgraph

    from explorer.api.audit import Audit
    from explorer.audit.options import AuditOptions

Source = StrPath | IO[bytes]


def connect(
    *,
    dialects: Sequence[StrPath] | None = None,
    progress: Progress = ignore_progress,
    warn: Callable[[str], None] = warnings.warn,
) -> "Graph":
    """Connect to the server that EXPLORER_NEO4J_URI names, or else to the managed one, starting it if necessary.

    `dialects` are the user's dialect files, or directories of them; the default is EXPLORER_DIALECTS.
    `progress` receives a task's description, its completed amount and its total. `warn` receives a message about
    each part of an input that could not be parsed. Raises `DatabaseError` if no server is available.
    """
    if dialects is None:
        dialects = [entry for entry in os.environ.get("EXPLORER_DIALECTS", "").split(os.pathsep) if entry]
    dialect_files = [
        file for path in map(Path, dialects) for file in (sorted(path.glob("*.toml")) if path.is_dir() else [path])
    ]
    connection = open_connection(progress)
    try:
        return Graph(GraphContext(connection, dialect_files, progress, warn))
    except BaseException:
        connection.close()
        raise


class Graph:
    """A connection, which threads may share. Use it in a `with` block, or `close` it.

    Every method raises `DatabaseError` if Neo4j fails. `context` is for explorer's own packages, and is not public.
    """

    def __init__(self, context: GraphContext) -> None:
        self.context = context
        with context.translate_errors():
            context.garbage_collector.collect_garbage()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def user(self) -> str:
        """The owner of the programs that this connection loads. It is empty on the managed server."""
        return self.context.user

    def close(self) -> None:
        self.context.connection.close()

    def load(self, source: Source, name: str | None = None) -> Program:
        """Load a file, a dump directory or a binary stream atomically, and return its program.

        An unchanged input is not parsed again, and a changed one replaces its program. A program with an explicit
        `name` is replaced only by another load with that name. Raises `InputError` if the input cannot be read.
        """
        from explorer.context.load_service import LoadService

        return Program(LoadService(self.context).load_program(source, name))

    def load_all(self, *sources: Source, on_error: Callable[[InputError], None] | None = None) -> Iterator[Program]:
        """Load and yield each program at or below `sources`, in order.

        An `InputError` is raised, or with `on_error` passed to that callback so that the remaining inputs are loaded.
        """
        from explorer.context.load_service import LoadService

        for result in LoadService(self.context).load_programs(sources):
            if not isinstance(result, InputError):
                yield Program(result)
            elif on_error:
                on_error(result)
            else:
                raise result

    def programs(self) -> list[Program]:
        """Return all loaded programs, sorted by name. On a shared server, that includes other users' programs."""
        return [Program(context) for context in list_programs(self.context)]

    def program(self, name: StrPath) -> Program:
        """Return the program with this name or path. A path is loaded first if it is new or has changed.

        Raises `QuestionError` if `name` matches no program or several.
        """
        return Program(ProgramResolver(self.context).resolve_program(os.fspath(name), should_load=True))

    def place(self, place: str) -> tuple[Program, str]:
        """Split a place such as `kernel.ttgir:80` into its program, as `program` returns it, and its selector."""
        context, selector = ProgramResolver(self.context).resolve_place(place)
        return Program(context), selector

    def has_program(self, name: str) -> bool:
        """Return whether `name` is an existing path, or the name or path of a loaded program."""
        return os.path.lexists(name) or ProgramResolver(self.context).can_resolve(name)

    def remove(self, name: StrPath) -> Program:
        """Remove a program and return it. A large program's nodes are deleted in the background.

        Raises `QuestionError` if the program does not exist or belongs to another user.
        """
        program = ProgramResolver(self.context).resolve_program(os.fspath(name), should_load=False)
        if not program.is_owned:
            raise QuestionError(
                f"Cannot remove {program.info.name!r}: its owner is {program.info.user!r}, and the current user is "
                f"{self.user!r}. To remove it anyway, set EXPLORER_USER={program.info.user} for this command."
            )
        with self.context.translate_errors():
            catalog.retire_program(self.context.database, program.info.id)
            self.context.garbage_collector.collect_garbage()
        return Program(program)

    def query(
        self,
        cypher: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        timeout: float | None = DEFAULT_TIMEOUT_SECONDS,
        ticket: str | None = None,
    ) -> Answer:
        """Run read-only Cypher on the whole database, and return its rows. `Program.query` runs it on one program.

        `timeout` is in seconds. Another thread can stop the query by passing `ticket`, any unique string, to `cancel`.
        Raises `QuestionError` if the query is invalid, writes, times out or is canceled.
        """
        database = self.context.database
        with self.context.translate_errors():
            self.context.prepare_unscoped_access()
            raw_result = execute_query(database, cypher, parameters or {}, timeout_seconds=timeout, query_id=ticket)
            return convert_result(database, raw_result)

    def cancel(self, ticket: str) -> None:
        """Stop the running query that was started with `ticket`, if there is one."""
        cancel_query(self.context.database, ticket)

    def audit(self, programs: Sequence[Program], *rules: StrPath, **options: "Unpack[AuditOptions]") -> "Audit":
        """Audit several programs as `Program.audit` audits one, with one result and one baseline."""
        return audit_programs(programs, rules, **options)

    def py2neo(self) -> "Py2neoGraph":
        """Return the same database as a py2neo `Graph`, which is not restricted to a program and can write."""
        from explorer.api.py2neo_adapter import create_py2neo_graph

        self.context.prepare_unscoped_access()
        return create_py2neo_graph(self.context.connection)

    def subgraph(self, results: object) -> "Subgraph | None":
        """Return the nodes in a query result or an audit, with the edges between them, or None if there are none."""
        from explorer.api.py2neo_adapter import fetch_induced_subgraph

        return fetch_induced_subgraph(self.context.connection, results)
