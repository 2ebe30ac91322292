"""The functions and module-level ops of MLIR modules in source order, and helpers that the MLIR analyses share."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from explorer.queries.cypher.query import load_query
from explorer.queries.node_selectors.resolver import Unit, fetch_units
from explorer.queries.programs.scope import Scope

MODULE_UNITS = load_query(__package__, "module_units.cypher")
MAX_CALL_CHAIN_LENGTH = 8  # With complete call chains, a result's size would be quadratic in the number of functions.


@dataclass(frozen=True)
class ModuleUnits:
    """The units of one module in source order. `all_units` includes those of nested modules."""

    module_index: int
    top_level_units: list[Unit]
    all_units: list[Unit]


def fetch_module_units(scope: Scope) -> list[ModuleUnits]:
    """Return the units of each module in `scope`, ordered by module index."""
    units_by_id = {unit.id: unit for unit in fetch_units(scope)}
    module_ids = [module.element_id for module in scope.modules]
    rows = MODULE_UNITS.fetch_value(scope.database, list[tuple[int, list[int]]], modules=module_ids)
    modules = []
    for module_index, top_level_ids in sorted(rows):
        # Line numbers do not give the order, because the units of a pipeline come from different dumps.
        all_units, stack = [], top_level_ids[::-1]
        while stack:
            unit = units_by_id[stack.pop()]
            all_units.append(unit)
            stack += unit.child_ids[::-1]
        modules.append(ModuleUnits(module_index, [units_by_id[unit_id] for unit_id in top_level_ids], all_units))
    return modules


def to_cypher_set(keys: Iterable[object]) -> dict[str, bool]:
    """Return `keys` as a map parameter, which Cypher searches in constant time, unlike a list."""
    return {str(key): True for key in keys}


def format_nothing_examined_note(module: ModuleUnits, expected_ops: str) -> str:
    """Return the note that `module` has none of `expected_ops`, with the counts of the function ops that it has."""
    op_counts = Counter(unit.op for unit in module.all_units if unit.is_function)
    summary = ", ".join(f"{count:,} {op}" for op, count in sorted(op_counts.items()))
    return f"Nothing was examined: there is no {expected_ops}." + (f" The module holds {summary}." if summary else "")
