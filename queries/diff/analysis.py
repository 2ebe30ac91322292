"""The structural difference between two scopes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from explorer.queries.cypher.query import load_query
from explorer.queries.diff.edits import OpEdit, derive_edits
from explorer.queries.ir.op_tree_node import OpTreeNode
from explorer.queries.ir.profile import get_ir_profile
from explorer.queries.matching.op_tree import fetch_op_trees
from explorer.queries.matching.ops import match_ops
from explorer.queries.matching.units import UnitVersion, fetch_unit_versions, match_units
from explorer.queries.programs.scope import Scope
from explorer.queries.stats.analysis import count_ops

ATTRIBUTES = load_query(__package__, "attributes.cypher")


@dataclass(frozen=True)
class OpChange:
    """`change` is "added", "removed", "changed" or "moved". `line` is the new line, or the old one of a removed op."""

    change: str
    function: str
    name: str
    line: int | None
    before_line: int | None
    before: str | None
    after: str | None


@dataclass(frozen=True)
class UnitChange:
    """A function or module-level op. `change` is "added", "removed" or "changed"; only the last has `ops`."""

    change: str
    name: str
    op: str
    line: int | None
    ops: list[OpChange]


@dataclass(frozen=True)
class CountChange:
    """The number of ops called `name` on each side."""

    name: str
    before: int
    after: int


@dataclass(frozen=True)
class AttributeChange:
    """A module attribute's value on each side, or None where it is absent."""

    name: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Diff:
    """False if nothing differs. `before` and `after` are module indices, or None for a side that is no pipeline."""

    units: list[UnitChange]
    counts: list[CountChange]
    attributes: list[AttributeChange]
    before: int | None
    after: int | None

    def __bool__(self) -> bool:
        return bool(self.units or self.counts or self.attributes)


def compute_diff(old_scope: Scope, new_scope: Scope) -> Diff:
    """Compare two scopes of one IR, ignoring value and block names, locations and the positions of constants."""
    old_index, new_index = (
        scope.modules[0].index if scope.program.pipeline else None for scope in (old_scope, new_scope)
    )
    return Diff(
        units=_compare_units(old_scope, new_scope),
        counts=_compare_op_counts(old_scope, new_scope),
        attributes=_compare_module_attributes(old_scope, new_scope),
        before=old_index,
        after=new_index,
    )


def _compare_units(old_scope: Scope, new_scope: Scope) -> list[UnitChange]:
    old_units, new_units = fetch_unit_versions(old_scope), fetch_unit_versions(new_scope)
    pairs = list(match_units(old_scope, old_units, new_scope, new_units))
    distinct_pairs = [(old, new) for old, new in pairs if old and new and old.id != new.id]
    old_trees = _fetch_group_trees(old_scope, old_units, {old.group_id for old, _ in distinct_pairs})
    new_trees = _fetch_group_trees(new_scope, new_units, {new.group_id for _, new in distinct_pairs})
    use_op_ids = get_ir_profile(old_scope.program.ir).has_stable_op_ids and old_scope.program.id == new_scope.program.id
    changes = []
    for old, new in pairs:
        if old and new:
            if old.id == new.id:
                continue
            old_tree, new_tree = old_trees.pop(old.group_id), new_trees.pop(new.group_id)
            edits = derive_edits(old_tree, new_tree, match_ops(old_tree, new_tree, use_op_ids=use_op_ids))
            if op_changes := [_to_op_change(new.display_name, edit) for edit in edits]:
                changes.append(UnitChange("changed", new.display_name, new.op, new.line, op_changes))
        elif unit := old or new:
            changes.append(UnitChange("added" if new else "removed", unit.display_name, unit.op, unit.line, []))
    return changes


def _fetch_group_trees(scope: Scope, units: list[UnitVersion], group_ids: set[int]) -> dict[int, list[OpTreeNode]]:
    return fetch_op_trees(scope, [unit.id for unit in units if unit.group_id in group_ids])


def _to_op_change(function: str, edit: OpEdit) -> OpChange:
    kind, old_op, new_op, detail_names = edit
    op = new_op or old_op
    assert op
    name = op.properties.get("op") or op.properties["name"]
    old_text, new_text = (_format_op(side, detail_names) if side else None for side in (old_op, new_op))
    old_line = old_op.properties.get("line") if old_op else None
    return OpChange(kind, function, name, op.properties.get("line"), old_line, old_text, new_text)


def _format_op(op: OpTreeNode, detail_names: Sequence[str]) -> str:
    """Return the text of `op`, followed by a comment with the details in `detail_names`."""
    details = "; ".join(f"{name}: {op.details[name].text if name in op.details else 'none'}" for name in detail_names)
    return f"{_get_op_text(op)}  // {details}" if details else _get_op_text(op)


def _get_op_text(op: OpTreeNode) -> str:
    """Return the text of `op`. An expression has none, so return its name with the text of its statement."""
    statement: OpTreeNode | None = op
    while statement and "text" not in statement.properties:
        statement = statement.parent
    if not statement:
        return str(op.properties["name"])
    text = str(statement.properties["text"])
    return text if statement is op else f"{op.properties['name']} in: {text}"


def _compare_op_counts(old_scope: Scope, new_scope: Scope) -> list[CountChange]:
    """Return the counts that differ, the largest difference first."""
    old_counts, new_counts = ({row.name: row.count for row in count_ops(scope)} for scope in (old_scope, new_scope))
    changes = [
        CountChange(name, old_counts.get(name, 0), new_counts.get(name, 0))
        for name in sorted(old_counts | new_counts)
        if old_counts.get(name, 0) != new_counts.get(name, 0)
    ]
    return sorted(changes, key=lambda change: -abs(change.after - change.before))


def _compare_module_attributes(old_scope: Scope, new_scope: Scope) -> list[AttributeChange]:
    old_modules, new_modules = _fetch_module_attributes(old_scope), _fetch_module_attributes(new_scope)
    return [
        AttributeChange(name, old.get(name), new.get(name))
        for old, new in zip_longest(old_modules, new_modules, fillvalue=dict[str, Any]())
        for name in sorted(old | new)
        if str(old.get(name)) != str(new.get(name))
    ]


def _fetch_module_attributes(scope: Scope) -> list[dict[str, Any]]:
    module_ids = [module.element_id for module in scope.modules]
    rows = ATTRIBUTES.fetch_all(scope.database, tuple[list[tuple[str, Any]]], modules=module_ids)
    return [dict(attributes) for (attributes,) in rows]
