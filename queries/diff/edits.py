"""The edits that a matching of two op trees implies."""

from collections.abc import Hashable, Sequence
from typing import Literal, NamedTuple

from explorer.queries.ir.op_tree_node import OpDetail, OpTreeNode
from explorer.queries.matching.ops import OpMatching


class OpEdit(NamedTuple):
    """One op that differs. `detail_names` are the details that differ, and are set only if nothing else does."""

    kind: Literal["added", "removed", "changed", "moved"]
    old_op: OpTreeNode | None
    new_op: OpTreeNode | None
    detail_names: Sequence[str] = ()


def derive_edits(old_tree: Sequence[OpTreeNode], new_tree: Sequence[OpTreeNode], matching: OpMatching) -> list[OpEdit]:
    """Return the edits in the order of `new_tree`. A removed op follows the counterpart of its predecessor."""
    positioned_edits: list[tuple[tuple[int, int], OpEdit]] = []
    for node in new_tree:
        if node.is_op and (edit := _classify_op(node, matching)):
            positioned_edits.append(((node.properties["order"], 1), edit))
    position = 0
    for node in old_tree:
        if node in matching.new_by_old and not node.is_constant:
            position = matching.new_by_old[node].properties["order"] + 1
        elif node.is_op and node not in matching.new_by_old:
            positioned_edits.append(((position, 0), OpEdit("removed", node, None)))
    return [edit for _, edit in sorted(positioned_edits, key=lambda entry: entry[0])]


def _classify_op(new_op: OpTreeNode, matching: OpMatching) -> OpEdit | None:
    """Return the edit that produced `new_op`, or None if it is unchanged."""
    if not (old_op := matching.old_by_new.get(new_op)):
        return OpEdit("added", None, new_op)
    is_equal = (
        old_op.signature == new_op.signature
        and _get_argument_signatures(old_op) == _get_argument_signatures(new_op)
        and len(old_op.inputs) == len(new_op.inputs)
        and all(_is_same_input(old, new, matching) for old, new in zip(old_op.inputs, new_op.inputs, strict=True))
    )
    if not is_equal:
        return OpEdit("changed", old_op, new_op)
    detail_names = [
        name
        for name in old_op.details | new_op.details
        if not _is_same_detail(old_op.details.get(name), new_op.details.get(name), matching)
    ]
    if detail_names:
        return OpEdit("changed", old_op, new_op, detail_names)
    return OpEdit("moved", old_op, new_op) if new_op in matching.moved_ops else None


def _get_argument_signatures(op: OpTreeNode) -> list[Hashable]:
    """Return the signatures of the arguments of `op`'s entry blocks, which a diff does not list separately."""
    entry_blocks = [block for block in op.children if block.properties.get("index") == 0 and "Block" in block.labels]
    return [value.signature for block in entry_blocks for value in block.children if "Argument" in value.labels]


def _is_same_input(old: OpTreeNode, new: OpTreeNode, matching: OpMatching) -> bool:
    if old.is_size or new.is_size:
        return old.signature == new.signature
    if "Tensor" in old.labels and (old.inputs or new.inputs):  # Its producers identify a tensor.
        return set(old.inputs) == {matching.old_by_new.get(producer) for producer in new.inputs}
    if matching.old_by_new.get(new) is old:
        return True
    return old.is_constant and new.is_constant and old.signature == new.signature


def _is_same_detail(old: OpDetail | None, new: OpDetail | None, matching: OpMatching) -> bool:
    if not (old and new):
        return all(detail.is_optional for detail in (old, new) if detail)
    return old.canonical_text == new.canonical_text and all(
        _is_same_input(old_node, new_node, matching)
        for old_node, new_node in zip(old.references, new.references, strict=False)
    )
