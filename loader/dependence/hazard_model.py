"""What a reader reports, beyond its `MemoryModel`, for the search for hazards, and the edges that record them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol

from explorer.loader.records import Properties, UnitSubgraph


class HazardKind(StrEnum):
    """The stored `kind` of a `HAZARD` edge."""

    FREE = "free"
    PASS = "pass"  # It is a hazard only if the callee frees the operand.
    ASYNC = "async"
    RACE = "race"


class Synchronization(NamedTuple):
    """A wait lets the latest `pending_groups` commit groups remain incomplete. It is None for any other op."""

    is_barrier: bool = False
    is_commit: bool = False
    pending_groups: int | None = None


@dataclass(frozen=True)
class SharedAccess:
    """An access to shared memory. Accesses with an equal, non-None `layout` map elements to the same threads."""

    pointer: int
    is_write: bool
    is_asynchronous: bool = False
    layout: str | None = None
    needs_barrier: bool = True


class HazardModel(Protocol):
    """All arguments are nodes of the unit's subgraph."""

    def is_pointer(self, value: int) -> bool: ...

    def may_be_freed(self, pointer: int) -> bool:
        """Return whether `pointer` may refer to storage that is neither global nor on the stack."""

    def selects_pointer(self, op: int) -> bool:
        """Return whether the result of `op` is one of several pointers that a single operand holds."""

    def get_constant(self, value: int) -> int | None: ...

    def get_folder(self, op: int) -> Callable[[Sequence[object]], object] | None:
        """Return the function that computes the result of `op` from its operands, or None from unknown ones."""

    def get_induction_range(self, loop: int) -> tuple[int | None, int | None]:
        """Return the first value and the step of the loop's only induction variable."""

    def compute_trip_count(self, loop: int) -> int | None: ...

    def get_synchronization(self, op: int) -> Synchronization | None: ...

    def get_address_range(self, allocation: int) -> range | None:
        """Return the bytes of shared memory that have been assigned to `allocation`."""


def add_hazard_edge(subgraph: UnitSubgraph, source: int, target: int, kind: HazardKind, **values: object) -> None:
    """Append a `HAZARD` edge. Values that are None or False are not stored."""
    properties: Properties = {"kind": kind.value}
    properties |= {name: value for name, value in values.items() if isinstance(value, int | str) and value is not False}
    subgraph.edges.append(("HAZARD", source, target, properties))
