"""The history of a count across a pipeline. Each unit version is counted once, however many modules contain it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from explorer.core.errors import QuestionError
from explorer.queries.cypher.globs import translate_globs
from explorer.queries.cypher.query import Query, load_query
from explorer.queries.history.blame import Blame, BlameResolver
from explorer.queries.node_selectors.resolver import resolve_units
from explorer.queries.programs.scope import Scope

OP_COUNTS = load_query(__package__, "op_counts.cypher")
TYPE_COUNTS = load_query(__package__, "type_counts.cypher")
VERSIONS = load_query(__package__, "versions.cypher")

CountsByVersion = Mapping[int, int]  # By unit id.


@dataclass(frozen=True)
class PassChange:
    """`module` is the first dump that shows the change, and `count` is the whole program's count from then on.

    `pass_` is None for initial matches and where the log does not determine the pass; `note` says which. `also` is an
    alternative cause. `line` is the header of the dump of `pass_`. Side compilations are counted separately.
    """

    module: int
    pass_: str | None
    added: int
    removed: int
    count: int
    file: str | None
    line: int | None
    functions: list[str]
    side: int | None = None
    also: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class History:
    """`first_added` and `finally_removed` refer to the main compilation, unless only a side compilation has matches."""

    changes: list[PassChange]
    first_added: PassChange | None
    finally_removed: PassChange | None
    notes: list[str] = field(default_factory=list)


class CountDelta(NamedTuple):
    """A change by `amount` in the count of one function, which the dump `module_index` is the first to show."""

    module_index: int
    blame: Blame
    function: str | None
    amount: int


class VersionLifetime(NamedTuple):
    """The modules that contain a unit version. `predecessor_id` is the version, or the container, that it replaced."""

    unit_id: int
    function: str | None
    first_module: int
    last_module: int
    is_first_seen: bool
    predecessor_id: int | None
    has_successor: bool


def count_ops_by_version(scope: Scope, globs: Sequence[str]) -> CountsByVersion:
    """Count the ops whose name matches any of `globs`."""
    return _fetch_counts(scope, OP_COUNTS, translate_globs(globs))


def count_values_by_version(scope: Scope, glob: str) -> CountsByVersion:
    """Count the values whose type or element type matches `glob`, in which `?` is a dynamic size, not a wildcard."""
    return _fetch_counts(scope, TYPE_COUNTS, translate_globs([glob], wildcards="*"))


def compute_history(scope: Scope, counts: CountsByVersion, function: str | None = None) -> History:
    """Return a change for each pass that altered the total of `counts`, or the count of `function`.

    Moving matches between functions is not a change. Raise `QuestionError` unless `scope` is a pipeline.
    """
    require_pipeline(scope)
    if function is not None:
        units = resolve_units(scope, function.removeprefix("@"))
        counts = {unit.id: counts[unit.id] for unit in units if unit.id in counts}
    return aggregate_deltas(scope, _compute_deltas(scope, counts, include_superseded=function is not None))


def require_pipeline(scope: Scope) -> None:
    """Raise `QuestionError` unless the program of `scope` is a pass pipeline."""
    if not scope.program.pipeline:
        raise QuestionError(
            f"{scope.program.name} is not a pass pipeline, so it has no history.\n"
            "Load a pass log (mlir-opt --mlir-print-ir-after-all 2> passes.log) or a dump directory."
        )


def aggregate_deltas(scope: Scope, deltas: list[CountDelta]) -> History:
    """Return the history that results from summing `deltas`, which are in module order, for each run of a pass."""
    changes = _sum_deltas_by_run(scope, deltas)
    main_side = min((change.side or 0 for change in changes), default=0)
    main_changes = [change for change in changes if (change.side or 0) == main_side]
    first_added = main_changes[0] if main_changes else None
    finally_removed = main_changes[-1] if main_changes and main_changes[-1].count == 0 else None
    notes, pass_names = [], {module.pass_ for module in scope.modules}
    if changes and len(pass_names) == 1:
        notes.append(f"The log shows only {pass_names.pop()}. Passes that it leaves out may have made these changes.")
    return History(changes, first_added, finally_removed, notes)


def fetch_lifetimes(scope: Scope, unit_ids: Collection[int], *, include_superseded: bool) -> list[VersionLifetime]:
    """Return the lifetimes of `unit_ids`. A superseded tile graph has the same ops as its leaf functions."""
    return VERSIONS.fetch_value(
        scope.database, list[VersionLifetime], units=list(unit_ids), include_superseded=include_superseded
    )


def _fetch_counts(scope: Scope, query: Query, pattern: str) -> CountsByVersion:
    unit_ids = scope.program.unit_ids
    return dict(
        query.fetch_value(
            scope.database, list[tuple[int, int]], low=unit_ids.start, high=unit_ids.stop, pattern=pattern
        )
    )


def _compute_deltas(scope: Scope, counts: CountsByVersion, *, include_superseded: bool) -> list[CountDelta]:
    """Return the nonzero changes in each function's count, in module order."""
    next_indices = {module.previous: module.index for module in scope.modules if module.previous is not None}
    lifetimes = fetch_lifetimes(scope, counts, include_superseded=include_superseded)
    # By module index, id of the replaced version, function, and whether the log first prints that function there.
    amounts: Counter[tuple[int, int | None, str | None, bool]] = Counter()
    for unit_id, function, first_module, last_module, is_first_seen, predecessor_id, _ in lifetimes:
        amounts[first_module, predecessor_id, function, is_first_seen] += counts[unit_id]
        if last_module in next_indices:
            amounts[next_indices[last_module], unit_id, function, False] -= counts[unit_id]
    removed_ids = {lifetime.unit_id for lifetime in lifetimes if not lifetime.has_successor}
    resolver = BlameResolver(scope, {old_id for _, old_id, _, _ in amounts if old_id is not None})
    deltas = []
    for (index, old_id, function, is_first_seen), amount in sorted(amounts.items(), key=lambda item: item[0][0]):
        if amount:
            blame = resolver.blame_change(index, function, old_id, is_first_seen, is_removed=old_id in removed_ids)
            deltas.append(CountDelta(index, blame, function, amount))
    return deltas


def _sum_deltas_by_run(scope: Scope, deltas: list[CountDelta]) -> list[PassChange]:
    deltas_by_run: defaultdict[object, list[CountDelta]] = defaultdict(list)
    for delta in deltas:
        blame = delta.blame
        deltas_by_run[(delta.module_index, blame.reason) if blame.module_index is None else blame.run_id].append(delta)
    changes, totals_by_side = [], Counter[int]()
    for run_deltas in deltas_by_run.values():
        amounts_by_function: Counter[str | None] = Counter()
        for delta in run_deltas:
            amounts_by_function[delta.function] += delta.amount
        if not (net_amount := amounts_by_function.total()):
            continue
        index, blame, _, _ = next((delta for delta in run_deltas if delta.blame.alternative), run_deltas[0])
        module = scope.modules[index]
        blamed_module = module if blame.module_index is None else scope.modules[blame.module_index]
        totals_by_side[module.side] += net_amount
        added_count = sum(amount for amount in amounts_by_function.values() if amount > 0)
        changes.append(
            PassChange(
                module=index,
                pass_=None if blame.module_index is None else blamed_module.pass_,
                added=added_count,
                removed=added_count - net_amount,
                count=totals_by_side[module.side],
                file=blamed_module.file,
                line=blamed_module.line,
                functions=sorted(function for function, amount in amounts_by_function.items() if function and amount),
                side=module.side or None,
                also=blame.alternative,
                note=blame.reason,
            )
        )
    return changes
