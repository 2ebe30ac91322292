"""The modules of a program that a query applies to, and the `--at` syntax that selects them."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from explorer.core.database import Database
from explorer.core.errors import QuestionError
from explorer.core.ir import IRS
from explorer.queries.cypher.query import load_query
from explorer.queries.programs.catalog import ModuleInfo, ProgramInfo, fetch_modules

UNITS = load_query(__package__, "units.cypher")
ALL_MODULES = "all"
_PASS_SELECTOR = re.compile(r"(?:(?P<when>before|after):(?!:))?(?P<name>.+?)(?:#(?P<run>\d{1,9}))?", re.DOTALL)
_MAX_DISPLAYED_RUNS = 12

ModuleSelector = int | str | None


@dataclass(frozen=True)
class Scope:
    """Consecutive modules of one program: by default the last module of a pipeline, or every chunk of a file.

    `is_explicit` means that the user selected them with `--at`.
    """

    database: Database
    program: ProgramInfo
    modules: list[ModuleInfo]
    is_explicit: bool = False

    @cached_property
    def unit_ids(self) -> list[int]:
        """The sorted ids of the functions and module-level ops. Every node in scope has one of them as its `owner`."""
        id_range = self.program.unit_ids
        return sorted(
            UNITS.fetch_value(self.database, list[int], low=id_range.start, high=id_range.stop, **self.module_range)
        )

    @property
    def module_range(self) -> dict[str, int]:
        """The parameters `$first` and `$last`, for queries that follow edges which exist in only some modules."""
        return {"first": self.modules[0].index, "last": self.modules[-1].index}

    def with_module(self, module: ModuleInfo) -> "Scope":
        """Return a copy of this scope that contains only `module`."""
        return Scope(self.database, self.program, [module], self.is_explicit)

    def require_ir(self, ir: str | Collection[str], requester: str) -> None:
        """Raise `QuestionError` unless the program's IR is `ir`, or one of `ir`. The message names `requester`."""
        supported_irs = [ir] if isinstance(ir, str) else ir
        if self.program.ir not in supported_irs:
            expected = " or ".join(spec.display_name for spec in IRS.values() if spec.name in supported_irs)
            actual = IRS[self.program.ir].display_name
            raise QuestionError(f"{requester} requires {expected}, but {self.program.name} is {actual}.")


def resolve_scope(
    database: Database, program: ProgramInfo, at: ModuleSelector = None, *, allow_all: bool = False
) -> Scope:
    """Return the scope that `at` selects: `INDEX`, `PASS`, `PASS#n`, `before:PASS` or, with `allow_all`, `all`.

    A negative index counts from the end, and `n` counts from 1.
    Raise `QuestionError` if `at` matches no module or is ambiguous.
    """
    if (at is None and not program.pipeline) or (at == ALL_MODULES and allow_all):
        return Scope(database, program, fetch_modules(database, program), is_explicit=at is not None)
    if at is None:
        return Scope(database, program, fetch_modules(database, program, indices=[program.modules - 1]))
    if isinstance(at, int) or re.fullmatch(r"-?\d{1,18}", at):
        index = int(at) + (program.modules if int(at) < 0 else 0)
        if not 0 <= index < program.modules:
            raise QuestionError(f"{program.name} has no module {at}: valid indices are 0 to {program.modules - 1}.")
        return Scope(database, program, fetch_modules(database, program, indices=[index]), is_explicit=True)
    return Scope(database, program, [_resolve_pass_module(database, program, at)], is_explicit=True)


def resolve_pass_scopes(database: Database, program: ProgramInfo, at: ModuleSelector) -> tuple[Scope, Scope]:
    """Return the scopes before and after the pass `at`, or without `at` the first complete dump and the last dump."""
    if not program.pipeline:
        raise QuestionError(f"{program.name} is not a pass pipeline. Specify a second program to compare it with.")
    after = resolve_scope(database, program, at)
    module = after.modules[0]
    if at is None:
        complete_modules = (
            other for other in fetch_modules(database, program) if other.side == module.side and not other.incomplete
        )
        return after.with_module(next(complete_modules, module)), after
    if module.previous is None:
        raise QuestionError(
            f"Module {module.index} is the first of its compilation, so there is no previous module to compare it with."
        )
    return resolve_scope(database, program, module.previous), after


def _resolve_pass_module(database: Database, program: ProgramInfo, at: str) -> ModuleInfo:
    match = _PASS_SELECTOR.fullmatch(at)
    if not match or not program.pipeline:
        raise QuestionError(
            f"{program.name} is not a pass pipeline, so --at takes only a chunk index, from 0; got {at!r}."
        )
    when, pass_name, run_number = match["when"] or "after", match["name"], int(match["run"] or 1)
    dumps = fetch_modules(database, program, pass_name=pass_name)
    if not dumps:
        raise _create_unknown_pass_error(database, program, pass_name)
    # A log may dump the IR only before, or only after, each pass. An adjacent dump then supplies the other state.
    runs = [module for module in dumps if module.when == when] or dumps
    if (match["run"] is None and len(runs) > 1) or not 1 <= run_number <= len(runs):
        raise _create_ambiguous_pass_error(program, f"{when}:{pass_name}" if match["when"] else pass_name, runs)
    module = runs[run_number - 1]
    if module.when == when:
        return module
    if adjacent_module := _find_adjacent_module(fetch_modules(database, program), module, when):
        return adjacent_module
    raise QuestionError(f"{program.name} doesn't show the IR {when} {module.pass_}, in module {module.index}.")


def _find_adjacent_module(all_modules: list[ModuleInfo], module: ModuleInfo, when: str) -> ModuleInfo | None:
    """Return the module that has the IR `when` the pass of `module`, or None if undumped passes may intervene."""
    if when == "before":
        return None if module.previous is None or module.gap else all_modules[module.previous]
    # The effect of a pass is visible in the next dump that prints the same op.
    for later_module in all_modules[module.index + 1 :]:
        if later_module.side == module.side and (not later_module.partial or later_module.overlaps_target(module)):
            return None if later_module.gap else later_module
    return None


def _create_unknown_pass_error(database: Database, program: ProgramInfo, pass_name: str) -> QuestionError:
    pass_names = {module.pass_ for module in fetch_modules(database, program) if module.pass_}
    substring_matches = sorted(name for name in pass_names if pass_name.lower() in name.lower())
    if suggestions := substring_matches[:5] or get_close_matches(pass_name, pass_names, 3):
        hint = f"Did you mean {', '.join(suggestions)}?"
    else:
        hint = f"`explorer ls {program.name} --all` lists the passes."
    return QuestionError(f"{program.name} has no pass {pass_name}. {hint}")


def _create_ambiguous_pass_error(program: ProgramInfo, pass_selector: str, runs: list[ModuleInfo]) -> QuestionError:
    lines = [f"{runs[0].pass_} ran {len(runs):,} time{'s' * (len(runs) > 1)} in {program.name}. Choose one:"]
    for run_number, module in enumerate(runs[:_MAX_DISPLAYED_RUNS], 1):
        details = [
            f"module {module.index}",
            module.target,
            "side compilation" if module.side else None,
            None if module.changed else "no change",
        ]
        lines.append(f"  --at '{pass_selector}#{run_number}'  ({', '.join(filter(None, details))})")
    if len(runs) > _MAX_DISPLAYED_RUNS:
        lines.append(f"  … up to {pass_selector}#{len(runs)}")
    return QuestionError("\n".join(lines))
