"""The outline of each module in a scope: its tree of units, in source order."""

from dataclasses import dataclass

from explorer.queries.browse.keys import NodeKey
from explorer.queries.cypher.query import load_query
from explorer.queries.node_selectors.resolver import Unit, fetch_units
from explorer.queries.programs.catalog import ModuleInfo
from explorer.queries.programs.scope import Scope

MODULE_UNITS = load_query(__package__, "module_units.cypher")
ENCLOSING_STATEMENTS = load_query(__package__, "enclosing_statements.cypher")
UNIT_SUMMARIES = load_query(__package__, "unit_summaries.cypher")


@dataclass(frozen=True)
class OutlineEntry:
    """A unit, and the units that are nested directly in it."""

    unit: Unit
    key: NodeKey
    is_declaration: bool
    op_count: int
    children: list["OutlineEntry"]


@dataclass(frozen=True)
class ModuleOutline:
    """A module's top-level units. `printed_lines` has the line at which its dump prints each unit, by unit id."""

    module: ModuleInfo
    entries: list[OutlineEntry]
    printed_lines: dict[int, int]


def fetch_module_outlines(scope: Scope) -> list[ModuleOutline]:
    """Return the outline of each module in `scope`, in order."""
    units = {unit.id: unit for unit in fetch_units(scope)}
    unit_rows = UNIT_SUMMARIES.fetch_value(scope.database, list[tuple[int, int, bool, int]], units=scope.unit_ids)
    summaries = {row[0]: row[1:] for row in unit_rows}

    def build_entry(unit_id: int) -> OutlineEntry:
        unit, (order, is_declaration, op_count) = units[unit_id], summaries[unit_id]
        children = [build_entry(child_id) for child_id in unit.child_ids]
        return OutlineEntry(unit, NodeKey(unit_id, order, unit.line), is_declaration, op_count, children)

    module_rows = MODULE_UNITS.fetch_value(
        scope.database,
        list[tuple[int, list[int] | None, list[int], list[int]]],
        modules=[module.element_id for module in scope.modules],
    )
    rows_by_module = {row[0]: row[1:] for row in module_rows}
    outlines = []
    for module in scope.modules:
        unit_ids, printed_ids, printed_lines = rows_by_module[module.index]
        entries = [build_entry(unit_id) for unit_id in unit_ids or ()]
        outlines.append(ModuleOutline(module, entries, dict(zip(printed_ids, printed_lines, strict=False))))
    return outlines


def fetch_enclosing_statements(scope: Scope, unit_id: int) -> dict[int, int]:
    """Map each node that has no row in the unit's listing to the node whose row includes it. Both are by `order`."""
    return dict(ENCLOSING_STATEMENTS.fetch_value(scope.database, list[tuple[int, int]], unit=unit_id))
