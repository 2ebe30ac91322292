"""Finds the PrimFunc that TVM selects as a module's entry function."""

from dataclasses import dataclass

from explorer.queries.ir.tir.functions import TIRFunction, fetch_tir_functions, filter_prim_funcs
from explorer.queries.programs.scope import Scope


@dataclass(frozen=True)
class EntryResult:
    """The entry function of one module.

    `entry_rule` is "attribute", "main", "only" or "none", or None if there is an `error`. `entry_any_of` is set if
    several PrimFuncs have the entry attribute. `prim_funcs` is the number of PrimFuncs.
    """

    module: int
    entry: str | None
    entry_rule: str | None
    entry_any_of: list[str] | None
    file: str | None
    line: int | None
    prim_funcs: int
    notes: list[str]
    error: str | None = None


def analyze_entry(scope: Scope) -> list[EntryResult]:
    """Return the entry function of each module in `scope`."""
    return [find_entry_function(index, functions) for index, functions in fetch_tir_functions(scope).items()]


def find_entry_function(module_index: int, functions: list[TIRFunction]) -> EntryResult:
    """Apply FindEntryFunc to `functions`. It ignores Relax functions, and the first with the entry attribute wins."""
    prim_funcs = filter_prim_funcs(functions)
    for function in prim_funcs:
        if not isinstance(value := function.entry_attribute, int | None):
            error = f"the entry attribute of {function.name} is `{value}`, which is no known integer or boolean"
            return EntryResult(module_index, None, None, None, function.file, function.line, len(prim_funcs), [], error)
    annotated = [function for function in prim_funcs if function.entry_attribute]
    matches_by_rule = {
        "attribute": annotated,
        "main": [function for function in prim_funcs if function.name == "main"],
        "only": prim_funcs if len(prim_funcs) == 1 else [],
    }
    rule, entry = next(((rule, matches[0]) for rule, matches in matches_by_rule.items() if matches), ("none", None))
    ambiguous_names = sorted(function.name for function in annotated) if len(annotated) > 1 else None
    notes = [
        f"{function.name} has the entry attribute as other versions of TVM spell it. This one knows only "
        f"{function.namespace}.is_entry_func."
        for function in prim_funcs
        if function.foreign_entry_attribute and not function.entry_attribute
    ]
    if ambiguous_names:
        notes.append(
            f"Ambiguous: {', '.join(ambiguous_names)} all have the entry attribute. TVM takes the first that it holds, "
            "and printing a module sorts its functions, so the module in memory may have given another."
        )
    if rule == "only":
        notes.append("TVM finds this function but not its name, so Schedule(mod).func_working_on is None.")
    if rule != "attribute" and any(function.name == "main" and not function.is_prim_func for function in functions):
        notes.append("main is a Relax function, and only PrimFuncs count.")
    name, file, line = (entry.name, entry.file, entry.line) if entry else (None, None, None)
    return EntryResult(module_index, name, rule, ambiguous_names, file, line, len(prim_funcs), notes)
