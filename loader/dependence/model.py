"""What a reader reports about the memory behavior and the control structure of one unit."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from explorer.loader.dependence.points_to import PointsToSolver

ByteRange = tuple[int, int]
UNBOUNDED = 2**62  # The end of a range that extends to the end of its object.


class AccessMode(StrEnum):
    """The stored `mode` of an `ACCESSES` edge."""

    READ = "read"
    WRITE = "write"
    ALLOCATE = "allocate"
    FREE = "free"
    PASS = "pass"  # To a callee, which may read and write it.
    RETURN = "return"
    CALL = "call"  # Records when a call executes. The object stands for whatever the callee can reach.


@dataclass(slots=True)
class Access:
    """One effect of an op on the objects that `pointer` may point to.

    `ranges` are relative to the pointer, and None if they are unknown. An access that `is_partial` touches only some of
    their bytes. Accesses with equal, non-None `address` keys touch exactly the same bytes. A write that `overwrites`
    is unconditional and unmasked. A read flows to `receivers`, or by default to the op. An access that `is_possible`
    is assumed only because the op is undescribed. One that `is_optional` has no effect if `pointer` has no target.
    """

    mode: AccessMode
    pointer: int
    operand: int | None = None
    ranges: Sequence[ByteRange] | None = None
    overwrites: bool = False
    address: Hashable = None
    receivers: Sequence[int] = ()
    is_partial: bool = False
    is_possible: bool = False
    is_optional: bool = False
    is_after_regions: bool = False


class RegionKind(Enum):
    """The order in which an op executes its regions."""

    SEQUENCE = auto()  # Each once, in order.
    BRANCH = auto()  # Exactly one.
    LOOP = auto()  # All in order, repeatedly.
    WHILE = auto()  # The first, and then either an exit or the others and the first again.
    ANY = auto()  # Any of them, any number of times.


class Concurrency(Enum):
    NONE = auto()
    PARALLEL = auto()  # Several threads execute the regions, and the op waits for them.
    ASYNC = auto()  # The regions also run concurrently with the code after the op.


@dataclass(frozen=True, slots=True)
class RegionModel:
    """`conditions` decide whether and how often the regions execute. `may_skip` allows a region not to execute.

    Without `allows_overwrites`, no write in the regions is known to replace an earlier one.
    """

    kind: RegionKind
    conditions: Sequence[int] = ()
    may_skip: bool = False
    allows_overwrites: bool = True
    concurrency: Concurrency = Concurrency.NONE


@dataclass
class MemoryModel:
    """All keys are nodes of the unit's subgraph. An op with regions and no entry in `regions` executes each once.

    `effect_ops` are the ops, other than writers and calls, whose execution is observable. The accesses of
    `described_calls` replace their unknown callees. `barriers` order all
    concurrent accesses before them against those after them. `atomic_ops` communicate with other instances of a kernel.
    """

    points_to: PointsToSolver = field(default_factory=PointsToSolver)
    accesses: defaultdict[int, list[Access]] = field(default_factory=lambda: defaultdict(list))
    regions: dict[int, RegionModel] = field(default_factory=dict)
    effect_ops: set[int] = field(default_factory=set)
    described_calls: set[int] = field(default_factory=set)
    atomic_ops: set[int] = field(default_factory=set)
    barriers: set[int] = field(default_factory=set)
