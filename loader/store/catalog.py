"""The store's bookkeeping: its format version, its indexes, and which loads are programs.

The root of a load is a node with the label `Explorer`. It gets the label `Program` in the same transaction that
retires the program that it replaces.
"""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, count
from pathlib import PurePath
from typing import Any

import neo4j

from explorer.core.database import Database
from explorer.core.errors import DatabaseError, InputError
from explorer.core.ids import get_unit_ids
from explorer.loader.store.leases import get_process_key

FORMAT_VERSION = 2
_SCHEMA_STATEMENTS = (
    "CREATE CONSTRAINT explorer_store IF NOT EXISTS FOR (store:ExplorerStore) REQUIRE store.key IS UNIQUE",
    "CREATE INDEX explorer_load_id IF NOT EXISTS FOR (root:Explorer) ON (root.id)",
    "CREATE INDEX explorer_op_name IF NOT EXISTS FOR (op:Op) ON (op.name)",
    "CREATE INDEX explorer_op_line IF NOT EXISTS FOR (op:Op) ON (op.owner, op.line)",
    "CREATE INDEX explorer_unit_id IF NOT EXISTS FOR (unit:Unit) ON (unit.id)",
    # Calls and buffers are rare, so these indexes are cheap to maintain, and they avoid traversing entire functions.
    "CREATE INDEX explorer_call_owner IF NOT EXISTS FOR (call:Call) ON (call.owner)",
    "CREATE INDEX explorer_buffer_owner IF NOT EXISTS FOR (buffer:Buffer) ON (buffer.owner)",
)
_LOCK_STORE = "MATCH (store:ExplorerStore) SET store.changes = store.changes + 1"
_RETIRE_PROGRAM = """
MATCH (root:Explorer:Program {id: $id}) REMOVE root:Program SET root.process = null RETURN root.id
"""

ProgramProperties = Mapping[str, Any]


@dataclass(frozen=True)
class LoadRoot:
    """The root node of a load. Every unit stores `token`, so that garbage collection never deletes a foreign node."""

    id: int
    element_id: str
    token: str

    @property
    def unit_ids(self) -> range:
        return get_unit_ids(self.id)


@dataclass(frozen=True)
class ProgramIdentity:
    """The owner, origin and content of a program. `path` is None for a stream, and `name` if the user gave none."""

    user: str
    path: str | None
    name: str | None
    digest: str


def check_format_version(stored_version: int | None) -> None:
    """Raise `DatabaseError` if the store is in a newer format. None means that it is not initialized."""
    if stored_version is not None and stored_version > FORMAT_VERSION:
        raise DatabaseError(
            f"This database is in format {stored_version}, and this release of explorer reads format {FORMAT_VERSION}. "
            "It was not modified.\nUpgrade explorer, or set EXPLORER_HOME or NEO4J_DATABASE to use another database."
        )


def initialize_store(database: Database) -> None:
    """Create the constraint, the indexes and the store node if they are missing, and wait for the indexes."""
    with database.open_session("WRITE") as session:
        for statement in _SCHEMA_STATEMENTS:
            try:
                session.execute_write(lambda transaction: transaction.run(statement).consume())  # noqa: B023
            except neo4j.exceptions.ClientError as error:
                # IF NOT EXISTS still fails when two processes initialize the store concurrently.
                if "AlreadyExists" not in (error.code or ""):
                    raise
        session.run("CALL db.awaitIndexes(300)").consume()
    database.run_write(
        "MERGE (store:ExplorerStore {key: 'store'}) ON CREATE SET store.format = $format, store.changes = 0",
        format=FORMAT_VERSION,
    )


def upgrade_store_format(database: Database) -> None:
    """Raise the store's format version, so that earlier releases refuse it. Each program has its own version."""
    database.run_write(
        "MATCH (store:ExplorerStore) WHERE store.format < $format SET store.format = $format", format=FORMAT_VERSION
    )


def create_load(database: Database) -> LoadRoot:
    """Create the root of a new load, with a unique id and a lease for this process. Upgrade the store's format."""
    token = secrets.token_hex(6)
    [root] = database.run_write(
        f"""{_LOCK_STORE}, store.format = CASE WHEN store.format < $format THEN $format ELSE store.format END
        CREATE (root:Explorer {{id: store.changes, load: $token, loading: true, process: $process, beat: timestamp()}})
        RETURN root.id AS id, elementId(root) AS element_id""",
        format=FORMAT_VERSION,
        token=token,
        process=get_process_key(),
    )
    return LoadRoot(root["id"], root["element_id"], token)


def fetch_related_programs(transaction: neo4j.ManagedTransaction, identity: ProgramIdentity) -> list[ProgramProperties]:
    """Return the user's programs that have the path of `identity`, or a name that could conflict with its name."""
    records = transaction.run(
        """MATCH (program:Explorer:Program {user: $user})
        WHERE program.path = $path OR program.name CONTAINS $name RETURN properties(program)""",
        user=identity.user,
        path=identity.path,
        name=identity.name or PurePath(identity.path or "stdin").name,
    )
    return [record[0] for record in records]


def find_unchanged_program(programs: list[ProgramProperties], identity: ProgramIdentity) -> ProgramProperties | None:
    """Return the program that loading `identity` would duplicate, if any.

    Raise `InputError` if the requested name belongs to a program with another path.
    """
    duplicates = [
        program for program in programs if program.get("path") == identity.path and program["digest"] == identity.digest
    ]
    if identity.name is None:
        return min(duplicates, key=lambda program: bool(program["named"]), default=None)
    for program in programs:
        if program["name"] == identity.name and program.get("path") != identity.path:
            raise InputError(
                identity.path or "standard input",
                f"the name {identity.name} is taken by {program.get('path') or 'a program from standard input'}.",
                "Choose another name, or remove that program first with `explorer rm`.",
            )
    return next((program for program in duplicates if program["name"] == identity.name), None)


def commit_load(
    database: Database, load: LoadRoot, identity: ProgramIdentity, properties: Mapping[str, object]
) -> tuple[int, bool]:
    """Publish `load` as a program with `properties`. Return the program id, and whether it replaced a program.

    If a concurrent load has committed the same input, its program may be in use, so it is kept and its id is returned.
    """

    def publish_program(transaction: neo4j.ManagedTransaction) -> tuple[int, bool]:
        transaction.run(_LOCK_STORE).consume()
        programs = fetch_related_programs(transaction, identity)
        if unchanged_program := find_unchanged_program(programs, identity):
            return unchanged_program["id"], False
        replaced_program = next((program for program in programs if _is_replaced(program, identity)), None)
        if replaced_program:
            transaction.run(_RETIRE_PROGRAM, id=replaced_program["id"]).consume()
        name = identity.name or (
            replaced_program["name"] if replaced_program else _choose_unique_name(programs, identity.path)
        )
        catalog_properties = vars(identity) | {
            "name": name,
            "named": identity.name is not None,
            "format": FORMAT_VERSION,
        }
        result = transaction.run(
            """MATCH (root:Explorer {id: $id, loading: true})
            SET root:Program, root += $properties, root.loaded = datetime()
            REMOVE root.loading, root.process, root.beat
            RETURN root.id""",
            id=load.id,
            properties={**properties, **catalog_properties},
        )
        if not result.single():
            raise DatabaseError("This load stalled until its lease expired, and another command deleted it. Retry it.")
        return load.id, replaced_program is not None

    with database.open_session("WRITE") as session:
        return session.execute_write(publish_program)


def retire_program(database: Database, program_id: int) -> None:
    """Hide a program immediately. Garbage collection deletes its nodes later."""
    database.run_write(f"{_LOCK_STORE} WITH store {_RETIRE_PROGRAM}", id=program_id)


def _is_replaced(program: ProgramProperties, identity: ProgramIdentity) -> bool:
    if identity.name is not None:
        return bool(program["name"] == identity.name)
    # A program that the user named is replaced only by a load with that name.
    return identity.path is not None and program.get("path") == identity.path and not program["named"]


def _choose_unique_name(programs: list[ProgramProperties], path: str | None) -> str:
    """Return the shortest suffix of `path` that no program has as its name, or else the file name with a number."""
    used_names = {program["name"] for program in programs}
    components = PurePath(path or "stdin").parts
    suffixes = [PurePath(*components[-length:]).as_posix() for length in range(1, len(components) + 1)]
    numbered_names = (f"{suffixes[0]}-{number}" for number in count(2))
    return next(name for name in chain(suffixes, numbered_names) if name not in used_names)
