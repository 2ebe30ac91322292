"""Attributing a change to a pass, which is not always the one in the header of the first dump that shows it."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby, islice, takewhile

from explorer.queries.cypher.query import load_query
from explorer.queries.ir.profile import get_ir_profile
from explorer.queries.programs.catalog import ModuleInfo
from explorer.queries.programs.scope import Scope

REMOVED_CALLS = load_query(__package__, "removed_calls.cypher")
PRINTED_UNITS = load_query(__package__, "printed_units.cypher")
_ADAPTOR_PASS = re.compile(r"Adaptor|Pipeline Collection")
_INLINER_PASS = re.compile(r"(?:.*::)?(?:Inliner|Inline)(?:Pass)?")
_RESTART_REASON = "the log's passes begin again here, as they do for each chunk of a split file"


@dataclass(frozen=True)
class Blame:
    """`module_index` is the dump of the responsible pass, or None if the log does not determine it.

    `alternative` is another possible cause. `run_id` is equal for the dumps before and after one run of a pass.
    """

    module_index: int | None
    alternative: str | None = None
    reason: str | None = None
    run_id: int | None = None


class BlameResolver:
    """`scope` is the whole pipeline, and `unit_ids` includes every `old_unit_id` that `blame_change` will receive."""

    def __init__(self, scope: Scope, unit_ids: Collection[int]) -> None:
        self._scope, self._modules, self._unit_ids = scope, scope.modules, unit_ids

    def blame_change(
        self,
        module_index: int,
        function: str | None,
        old_unit_id: int | None,
        is_first_seen: bool,
        *,
        is_removed: bool = False,
    ) -> Blame:
        """Return the cause of a change to `old_unit_id`, a version of `function`, that `module_index` first shows."""
        module = self._modules[module_index]
        if module.previous is None:
            return Blame(None, reason="there from the start")
        if is_first_seen:
            return Blame(None, reason="already there when the log first prints this function")
        if module.gap:
            dumped_pass = f"{module.pass_}, or by " if module.when == "after" else ""
            return Blame(None, reason=f"made by {dumped_pass}an earlier pass that left no dump")
        if module.when == "before":
            blame = self._blame_before_dump(module, old_unit_id, is_removed)
        else:
            blame = self._blame_after_dump(module, function)
        if (
            blame.module_index is not None
            and module_index in self._inlining_indices
            and (inliner := self._find_enclosing_inliner(blame.module_index))
        ):
            nested_pass = self._modules[blame.module_index].pass_
            blame = Blame(inliner.index, nested_pass, "the inliner runs that pass after inlining")
        if module_index in self._restart_indices and not blame.alternative:
            if blame.module_index is None:
                blame = replace(blame, reason=f"{blame.reason}, or this is the next input")
            else:
                blame = replace(blame, alternative="the next input", reason=_RESTART_REASON)
        if blame.module_index is None:
            return blame
        return replace(blame, run_id=self._after_index_by_before.get(blame.module_index, blame.module_index))

    def _blame_after_dump(self, module: ModuleInfo, function: str | None) -> Blame:
        """Blame the pass of `module`, or the enclosing one: a nested pipeline dumps its parent's changes first."""
        _, _, target = (module.target or "").partition(" @")
        targets_other_function = bool(function and target != function and target in self._target_functions)
        if not (_is_adaptor(module) or targets_other_function):
            return Blame(module.index)
        for later in self._modules[module.index + 1 :]:
            is_enclosing = later.encloses_target(module) and not (
                targets_other_function and later.position == module.position
            )
            if later.side == module.side and later.when == "after" and is_enclosing and not _is_adaptor(later):
                return Blame(later.index, reason=f"first shows in a dump of {module.pass_}, which ran inside it")
        return Blame(None, reason=f"made by a pass that was still running when {module.pass_} finished inside it")

    def _blame_before_dump(self, module: ModuleInfo, old_unit_id: int | None, is_removed: bool) -> Blame:
        """Blame the last pass that started on `old_unit_id` and has not finished."""
        all_dump_indices = [] if old_unit_id is None else self._before_indices_by_unit.get(old_unit_id, [])
        dump_indices = [index for index in all_dump_indices if index < module.index]
        # Any pass that started on this unit would have printed it, so no pass after the last such dump is a candidate.
        latest = self._modules[dump_indices[-1]] if dump_indices else module
        candidate_count = bisect_left(self._before_indices, latest.index + bool(dump_indices))
        for index in reversed(self._before_indices[:candidate_count]):
            candidate = self._modules[index]
            end_index = self._after_index_by_before.get(index, module.index)
            is_running = candidate.side == module.side and end_index >= module.index
            # A pass cannot remove the function that it runs on.
            is_running &= not (is_removed and (candidate.target or "").partition(" @")[0].endswith("func"))
            if (
                is_running
                and (not candidate.partial or candidate.encloses_target(latest))
                and not _is_adaptor(candidate)
            ):
                return Blame(index)
        return Blame(None, reason="made by a pass that the log doesn't show")

    def _find_enclosing_inliner(self, module_index: int) -> ModuleInfo | None:
        """Return the dump of the inliner whose nested canonicalizer may have printed `module_index`."""
        is_after = self._modules[module_index].when == "after"
        outward_dumps = self._modules[module_index:] if is_after else self._modules[module_index::-1]
        nested_count = len(list(takewhile(_is_nested_canonicalizer, outward_dumps)))
        # If the log has both dumps of each pass, the inliner's changes appear outside the canonicalizer's pair.
        if not 0 < nested_count < len(outward_dumps) or module_index in self._paired_indices:
            return None
        enclosing = outward_dumps[nested_count]
        return enclosing if _INLINER_PASS.fullmatch(enclosing.pass_ or "") else None

    @cached_property
    def _restart_indices(self) -> set[int]:
        """If the log repeats one pass sequence, the dumps of its first pass that print an op position again."""
        if not get_ir_profile(self._scope.program.ir).has_split_inputs:
            return set()
        headers = [(module.when, module.pass_) for module in self._modules]
        sequence = [header for header, _ in groupby(headers)]
        period = next(
            length
            for length in range(1, len(sequence) + 1)
            if len(sequence) % length == 0 and sequence[length:] == sequence[:-length]
        )
        if period == len(sequence) > 1:
            return set()
        runs = (list(run) for _, run in groupby(self._modules, lambda module: headers[module.index]))
        printed_positions, restart_indices = set[tuple[int, ...]](), set[int]()
        for module in chain.from_iterable(islice(runs, 0, None, period)):
            if tuple(module.position) in printed_positions:
                restart_indices.add(module.index)
            printed_positions.add(tuple(module.position))
        return restart_indices

    @cached_property
    def _inlining_indices(self) -> set[int]:
        """If the log has an inliner, the dumps in which a function has fewer calls of some callee."""
        if not any(_INLINER_PASS.fullmatch(name or "") for name in {module.pass_ for module in self._modules}):
            return set()
        unit_ids = self._scope.program.unit_ids
        changed_indices = [module.index for module in self._modules if module.changed]
        return set(
            REMOVED_CALLS.fetch_value(
                self._scope.database, list[int], low=unit_ids.start, high=unit_ids.stop, modules=changed_indices
            )
        )

    @cached_property
    def _target_functions(self) -> set[str]:
        """The functions that are the target of a pass whose dump prints the whole module."""
        targets = (module.target.partition(" @") for module in self._modules if module.target and not module.partial)
        return {name for op, _, name in targets if op.endswith("func")}

    @cached_property
    def _before_indices(self) -> list[int]:
        return [module.index for module in self._modules if module.when == "before"]

    @cached_property
    def _before_indices_by_unit(self) -> dict[int, list[int]]:
        """For each unit id, the dumps before a pass that print it."""
        database, program_id = self._scope.database, self._scope.program.element_id
        rows = PRINTED_UNITS.fetch_all(database, tuple[int, list[int]], program=program_id, units=list(self._unit_ids))
        return dict(rows)

    @cached_property
    def _after_index_by_before(self) -> dict[int, int]:
        """For each dump before a pass, the dump after the same run."""
        running_by_pass: defaultdict[object, list[ModuleInfo]] = defaultdict(list)
        after_indices = {}
        for module in self._modules:
            running = running_by_pass[module.pass_, module.target]
            if module.when == "before":
                running.append(module)
            elif running:
                start = next((dump for dump in reversed(running) if dump.position == module.position), running[-1])
                running.remove(start)
                after_indices[start.index] = module.index
        return after_indices

    @cached_property
    def _paired_indices(self) -> set[int]:
        return {*self._after_index_by_before, *self._after_index_by_before.values()}


def _is_adaptor(module: ModuleInfo) -> bool:
    """Return whether the pass of `module` only runs other passes."""
    return bool(_ADAPTOR_PASS.search(module.pass_ or ""))


def _is_nested_canonicalizer(module: ModuleInfo) -> bool:
    return "Canonicaliz" in (module.pass_ or "") and bool(module.position)
