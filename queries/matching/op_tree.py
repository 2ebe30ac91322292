"""The nodes of a unit as an in-memory tree, described without the names of its values and blocks."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from explorer.queries.cypher.query import load_query
from explorer.queries.ir.op_tree_node import OpTreeNode
from explorer.queries.ir.profile import IRProfile, get_ir_profile
from explorer.queries.programs.scope import Scope

OP_TREE = load_query(__package__, "op_tree.cypher")
_SIGNATURE_PROPERTIES = {"name", "op", "types", "type", "field", "dtype", "shape", "space", "offset", "kind", "callee"}
# A dynamic type contains the names of its sizes, so it is compared through the op's details instead.
_DYNAMIC_SIGNATURE_PROPERTIES = _SIGNATURE_PROPERTIES - {"type", "types"}


class _NodeRow(NamedTuple):
    labels: list[str]
    properties: dict[str, Any]
    parent_order: int | None
    operands: list[tuple[int, int]]  # The operand index, and the order of the value.
    written_orders: list[int]


def fetch_op_trees(scope: Scope, unit_ids: Sequence[int]) -> dict[int, list[OpTreeNode]]:
    """Return the nodes of `unit_ids`, sorted by `order`, by group id. Pass every member of each group."""
    profile = get_ir_profile(scope.program.ir)
    groups = OP_TREE.fetch_all(scope.database, tuple[int, list[_NodeRow]], units=unit_ids)
    return {group_id: _build_op_tree(rows, profile) for group_id, rows in groups}


def _build_op_tree(rows: Iterable[_NodeRow], profile: IRProfile) -> list[OpTreeNode]:
    rows = sorted(rows, key=lambda row: row.properties["order"])
    nodes_by_order = {
        properties["order"]: OpTreeNode(labels, properties, _compute_signature(labels, properties))
        for labels, properties, _, _, _ in rows
    }
    for _, properties, parent_order, operands, written_orders in rows:
        node = nodes_by_order[properties["order"]]
        node.inputs = [nodes_by_order[order] for _, order in sorted(operands)]
        if not profile.has_write_target_operands:
            node.inputs += [nodes_by_order[order] for order in sorted(written_orders)]
        if parent_order is not None:
            node.parent = nodes_by_order[parent_order]
            node.parent.children.append(node)
    nodes = list(nodes_by_order.values())
    profile.annotate_op_tree(nodes)
    return nodes


def _compute_signature(labels: list[str], properties: Mapping[str, Any]) -> Hashable:
    if "form" in properties:
        return int(properties["form"])
    if "Block" in labels:
        return "Block", properties.get("region"), properties.get("field")
    names = _DYNAMIC_SIGNATURE_PROPERTIES if "dimensions" in properties else _SIGNATURE_PROPERTIES
    entries = [(name, str(value)) for name, value in properties.items() if name.startswith("attr_") or name in names]
    if "Value" in labels:
        return "Value", properties.get("index"), frozenset(entry for entry in entries if entry[0] != "name")
    return frozenset(entries)
