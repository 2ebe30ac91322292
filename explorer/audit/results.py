"""The results of an audit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, overload

from explorer.queries.rules.rule import SEVERITIES, Rule, Severity

FailOn = Literal["note", "warning", "error", "never"]
OutcomeStatus = Literal["passed", "found", "unknown", "not applicable"]


@dataclass(frozen=True)
class Finding:
    """One match of a rule. `place` is the argument for `explorer show`, `text` the IR, and `loc` its source location.

    `module` is the dump or chunk that was examined. In a pipeline, `pass_` introduced the finding and `since` is the
    first dump that contains it; if the log does not determine the pass, `pass_` is None and `pass_note` says why.
    `accepted` is "baseline" or "budget" if one of those allows the finding.
    """

    rule: str
    severity: Severity
    message: str
    program: str
    place: str
    function: str | None = None
    file: str | None = None
    line: int | None = None
    name: str | None = None
    magic: int | None = None
    text: str | None = None
    loc: str | None = None
    module: int | None = None
    pass_: str | None = None
    since: int | None = None
    pass_note: str | None = None
    fingerprint: str = ""
    accepted: str | None = None
    context: str = field(default="", repr=False)
    element_id: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"{self.place}: {self.severity}: {self.message} [{self.rule}]"


@dataclass(frozen=True)
class Outcome:
    """The result of one rule on one program.

    `examined` is the number of ops that the rule applies to. If the rule is not applicable, `reason` says why.
    """

    rule: str
    program: str
    status: OutcomeStatus
    examined: int = 0
    findings: int = 0
    unknown: int = 0
    reason: str | None = None


@dataclass(frozen=True)
class Budget:
    """A limit on a count. `name` is a rule id or a glob of op names. `limit` is None until a baseline records one."""

    name: str
    program: str
    count: int
    limit: int | None

    @property
    def exceeded(self) -> bool:
        return self.limit is not None and self.count > self.limit


@dataclass(frozen=True)
class AuditResult(Sequence[Finding]):
    """A sequence of the findings that no baseline or budget accepts, by program and in source order.

    `unknown` has the cases that the IR does not decide. `fixed` is the number of baseline entries that match nothing.
    """

    findings: list[Finding]
    accepted: list[Finding]
    unknown: list[Finding]
    outcomes: list[Outcome]
    budgets: list[Budget]
    rules: list[Rule]
    programs: list[str]
    fail_on: FailOn = "warning"
    fixed: int = 0
    notes: list[str] = field(default_factory=list)

    @overload
    def __getitem__(self, index: int) -> Finding: ...
    @overload
    def __getitem__(self, index: slice) -> list[Finding]: ...
    def __getitem__(self, index: int | slice) -> Finding | list[Finding]:
        return self.findings[index]

    def __len__(self) -> int:
        return len(self.findings)

    def __repr__(self) -> str:
        return f"<Audit of {', '.join(self.programs)}: {len(self):,} findings>"

    def is_failure(self, finding: Finding) -> bool:
        """Return whether `finding` is at least as severe as `fail_on`."""
        return self.fail_on != "never" and SEVERITIES.index(finding.severity) >= SEVERITIES.index(self.fail_on)

    @property
    def examined(self) -> bool:
        """Whether any rule or budget was applicable."""
        return bool(self.budgets) or any(outcome.status != "not applicable" for outcome in self.outcomes)

    @property
    def ok(self) -> bool:
        """Whether the gate passes: something was examined, and no finding is as severe as `fail_on`."""
        return self.examined and not any(map(self.is_failure, self.findings))
