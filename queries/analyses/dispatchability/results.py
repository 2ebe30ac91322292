"""The result types of the dispatchability analysis."""

from dataclasses import dataclass
from enum import StrEnum


class DispatchabilityReason(StrEnum):
    """Why a function is dispatchable, is not, or is undecided."""

    CLEAN = "clean"
    DECLARATION = "declaration"
    UNKNOWN_DIALECT = "unknown-dialect"
    INDIRECT_CALL = "indirect-call"
    NOT_FUSABLE = "not-fusable"
    REGION = "region"
    EFFECTS = "effects"
    UNREADABLE = "unreadable"
    MISSING_CALLEE = "missing-callee"
    CYCLE = "cycle"

    @property
    def is_dispatchable(self) -> bool | None:
        """None if the function is undecided."""
        if self in (DispatchabilityReason.MISSING_CALLEE, DispatchabilityReason.CYCLE):
            return None
        return self is DispatchabilityReason.CLEAN


@dataclass(frozen=True)
class DispatchabilityCause:
    """The op that determines a function's result. It is in `function`, at a call depth of `depth`.

    If `op` is None, `line` is that of `function`. `chain` has at most the first 8 functions of the call chain, starting
    with the analyzed function. The chain of its last function has the following ones.
    """

    reason: DispatchabilityReason
    op: str | None
    function: str
    file: str | None
    line: int | None
    depth: int
    chain: list[str]


@dataclass(frozen=True)
class FunctionDispatchability:
    """The result for one function. None means undecided.

    `dispatchable` is upstream's result, which ignores the ops after the first call. `strict` considers every op.
    `call_line` is the line of that first call, if upstream's result comes from it. `strict_cause` is None if `strict`
    is true.
    """

    name: str
    op: str
    line: int | None
    dispatchable: bool | None
    cause: DispatchabilityCause
    call_line: int | None
    strict: bool | None
    strict_cause: DispatchabilityCause | None


@dataclass(frozen=True)
class Dispatchability:
    """The result for one module. `dispatchable` has the functions that upstream decides.

    If any function is `unresolved`, the pass fails without annotating any, and `error` is "cycle" or "missing-callee".
    Each of `cycles` is in call order, `functions` is in source order, and the other lists of names are sorted.
    """

    module: int
    dispatchable: dict[str, bool]
    true_only_by_first_call_rule: list[str]
    unresolved: list[str]
    cycles: list[list[str]]
    error: str | None
    message: str | None
    note: str | None
    functions: list[FunctionDispatchability]
