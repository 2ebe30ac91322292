"""PyPTO's ProcessAtomicChecker, extended to report every violation instead of only the first."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from explorer.core.database import Database
from explorer.core.errors import QuestionError
from explorer.queries.analyses.process_atomic.cycles import find_op_cycles, find_subgraph_cycles
from explorer.queries.analyses.process_atomic.findings import (
    ProcessAtomicFinding,
    make_cycle_finding,
    make_missing_outcast_finding,
    make_op_finding,
)
from explorer.queries.analyses.process_atomic.stages import (
    PASS_NAMES,
    CheckStage,
    CheckTarget,
    fetch_check_target,
    get_pass_stage,
)
from explorer.queries.cypher.query import load_query
from explorer.queries.programs.catalog import fetch_modules
from explorer.queries.programs.scope import Scope

PRE_CHECK = load_query(__package__, "pre_check.cypher")
POST_CHECK = load_query(__package__, "post_check.cypher")
_STAGES_BY_CHECK = {"pre": CheckStage.PRE, "post": CheckStage.POST}

# The function's id, and the op's magic, opcode, location and violations.
_ViolationsRow = tuple[int, int, str, str | None, list[list[Any]]]


@dataclass(frozen=True)
class ProcessAtomicResult:
    """The result of one check on one dump. If neither check applies, `check` and `ok` are None, and `error` says why.

    PyPTO would stop at the first finding. `functions` are the examined functions, and `ops` is their op count.
    """

    module: int
    check: str | None
    ok: bool | None
    findings: list[ProcessAtomicFinding]
    pass_: str | None
    when: str | None
    file: str | None
    functions: list[str]
    ops: int
    note: str | None = None
    error: str | None = None


def analyze_process_atomic(scope: Scope, check: str | None = None) -> list[ProcessAtomicResult]:
    """Check the dumps before and after the pass in a pipeline, or else the modules that `scope` selects.

    If the pass has no dump on one side, the nearest dump on that side is checked. `check` is "pre" or "post". It
    selects that side of a pipeline, and forces that check even at a stage to which it does not apply.
    """
    if check is not None and check not in _STAGES_BY_CHECK:
        raise QuestionError(f"Unknown check {check!r}. Expected one of: pre, post.")
    forced_stage = _STAGES_BY_CHECK[check] if check else None
    if is_auto_selected := scope.program.pipeline and not scope.is_explicit:
        targets = _select_pipeline_targets(scope, forced_stage)
    else:
        targets = [
            fetch_check_target(scope.database, module, include_all_stages=bool(check)) for module in scope.modules
        ]
    return [_run_check(scope.database, target, forced_stage or target.stage, is_auto_selected) for target in targets]


def _select_pipeline_targets(scope: Scope, forced_stage: CheckStage | None) -> list[CheckTarget]:
    """Return the last dump at the pre-check's stage and the first at the post-check's, or else the final dump."""
    modules = fetch_modules(scope.database, scope.program)
    pre_target = post_target = None
    for module in modules:
        if get_pass_stage(module) == CheckStage.EARLY:
            continue
        target = fetch_check_target(scope.database, module, include_all_stages=forced_stage is not None)
        if target.stage == CheckStage.POST:
            post_target = target
            break
        # Keep the pass's own dump: program.json may follow it if the pre-check aborted the compilation.
        if target.stage == CheckStage.PRE and not (pre_target and pre_target.module.pass_ in PASS_NAMES):
            pre_target = target
    targets = [target for target in (pre_target, post_target) if target]
    requested_targets = [target for target in targets if forced_stage in (None, target.stage)]
    return requested_targets or targets or [fetch_check_target(scope.database, modules[-1])]


def _run_check(
    database: Database, target: CheckTarget, stage: CheckStage | None, is_auto_selected: bool
) -> ProcessAtomicResult:
    module = target.module
    dump_fields = module.pass_, module.when, module.file
    if stage is None or stage == CheckStage.EARLY:
        return ProcessAtomicResult(
            module.index, None, None, [], *dump_fields, [], 0, error=_explain_inapplicable_checks(target)
        )
    findings = _collect_findings(database, target, stage)
    function_names = [function.name for function in target.functions]
    op_count = sum(sum(function.op_counts) for function in target.functions)
    note = None
    if stage != target.stage:
        note = "These rules are not meant for this stage, so a correct graph may fail them."
    elif is_auto_selected and module.pass_ not in PASS_NAMES:
        side = "before" if stage == CheckStage.PRE else "after"
        note = f"There is no dump from just {side} ProcessAtomic (SplitK). This is the nearest."
    check = stage.name.lower()
    return ProcessAtomicResult(
        module.index, check, not findings, findings, *dump_fields, function_names, op_count, note
    )


def _collect_findings(database: Database, target: CheckTarget, stage: CheckStage) -> list[ProcessAtomicFinding]:
    """Return the findings in upstream's order: for each function, those of rules 1 and 2, then those of its ops."""
    names = {function.id: function.name for function in target.functions}
    findings: defaultdict[int, list[ProcessAtomicFinding]] = defaultdict(list)
    if stage == CheckStage.PRE:
        unpartitioned_ids = [function.id for function in target.functions if function.subgraph_count <= 0]
        partitioned_ids = [function.id for function in target.functions if function.subgraph_count > 0]
        cycles = find_op_cycles(database, unpartitioned_ids) + find_subgraph_cycles(database, partitioned_ids)
        for function_id, cycle in cycles:
            findings[function_id].append(make_cycle_finding(names[function_id], cycle))
    for function in target.functions:
        # Upstream accepts a function without incasts before it examines the outcasts.
        if function.incast_count and not function.outcast_count:
            findings[function.id].append(make_missing_outcast_finding(function.name, function.incast_count))
    query = PRE_CHECK if stage == CheckStage.PRE else POST_CHECK
    rows = query.fetch_value(database, list[_ViolationsRow], units=list(names))
    for function_id, magic, opcode, loc, violations in rows:
        for violation in violations:
            findings[function_id].append(make_op_finding(names[function_id], magic, opcode, loc, violation))
    return [finding for function_id in names for finding in findings[function_id]]


def _explain_inapplicable_checks(target: CheckTarget) -> str:
    if target.stage is None:
        graph_kinds = " and ".join(sorted({function.graph_kind for function in target.functions}))
        reason = f"the rules are about tile graphs, and this dump holds only {graph_kinds} graphs"
    else:
        reason = "memory types are not assigned at this stage, so a correct graph would fail"
    return f"{reason}. Give a dump from after AssignMemoryType, or force a check with --check pre or --check post."
