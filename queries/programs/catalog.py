"""The metadata of stored programs and modules."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

from explorer.core.database import Database
from explorer.core.ids import get_unit_ids
from explorer.queries.cypher.query import load_query

PROGRAMS = load_query(__package__, "programs.cypher")
PROGRAMS_BY_ID = load_query(__package__, "programs_by_id.cypher")
MODULES = load_query(__package__, "modules.cypher")


@dataclass(frozen=True)
class ProgramInfo:
    """A program's metadata. `functions` and `ops` count stored nodes, so for a pipeline they cover all versions."""

    id: int
    name: str
    path: str | None
    ir: str
    user: str
    named: bool
    pipeline: bool
    modules: int
    functions: int
    ops: int
    loaded: datetime
    element_id: str
    format: int

    @property
    def unit_ids(self) -> range:
        """The range of unit ids that is reserved for this program."""
        return get_unit_ids(self.id)


@dataclass(frozen=True)
class ModuleInfo:
    """A module's metadata.

    `target` is the op that the pass ran on, and `position` is the path of child indices that leads to that op.
    `previous` is the index of the module that `changed` compares this one with.
    """

    index: int
    pass_: str | None
    when: str | None
    file: str | None
    line: int | None
    end_line: int | None
    target: str | None
    changed: bool | None
    side: int
    previous: int | None
    partial: bool
    incomplete: bool
    position: list[int]
    gap: bool
    failed: bool
    element_id: str

    def encloses_target(self, other: "ModuleInfo") -> bool:
        """Return whether this module's pass ran on the target op of `other`, or on an ancestor of that op."""
        return other.position[: len(self.position)] == self.position

    def overlaps_target(self, other: "ModuleInfo") -> bool:
        """Return whether the target op of either module is, or contains, that of the other."""
        return self.encloses_target(other) or other.encloses_target(self)


def fetch_programs(database: Database, ids: Sequence[int] | None = None) -> list[ProgramInfo]:
    """Return the completely loaded programs of all users, or only those with `ids`, sorted by name and user."""
    if ids is None:
        rows = PROGRAMS.fetch_value(database, list[dict[str, Any]])
    else:
        rows = PROGRAMS_BY_ID.fetch_value(database, list[dict[str, Any]], ids=ids)
    return sorted(map(_to_program_info, rows), key=attrgetter("name", "user"))


def fetch_modules(
    database: Database, program: ProgramInfo, *, indices: Sequence[int] | None = None, pass_name: str | None = None
) -> list[ModuleInfo]:
    """Return the modules of `program` in order, filtered by `indices` and `pass_name` where those are set.

    `pass_name` is case-insensitive, and is a pass's name, its name without the namespace, or its command-line flag.
    """
    lowercase_name = pass_name and pass_name.lower()
    rows = MODULES.fetch_value(
        database, list[list[Any]], program=program.element_id, indices=indices, pass_name=lowercase_name
    )
    return [ModuleInfo(*row) for row in rows]


def _to_program_info(properties: dict[str, Any]) -> ProgramInfo:
    # Neo4j omits a null property, such as the `path` of a program that was read from standard input.
    values: dict[str, Any] = {field.name: properties.get(field.name) for field in fields(ProgramInfo)}
    values["loaded"] = datetime.fromtimestamp(values["loaded"], UTC)
    return ProgramInfo(**values)
