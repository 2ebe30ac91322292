"""Operand information that an MLIR op's text has and its edges lack: repeated operands and successor order."""

import re
from collections.abc import Sequence

from explorer.queries.ir.op_tree_node import OpTreeNode

# The first alternative skips string literals.
_VALUE_NAME = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|(%[\w$.#-]+)')
_BLOCK_NAME = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|(\^[\w$.-]+)')


def add_printed_operands(nodes: Sequence[OpTreeNode]) -> None:
    """Add each op's pattern of repeated operands to its signature, and its successor blocks to its inputs."""
    blocks = {
        (node.parent, node.properties.get("region"), node.properties.get("name")): node
        for node in nodes
        if "Block" in node.labels
    }
    for node in nodes:
        text = node.properties.get("text") or ""
        if pattern := _find_repetition_pattern(text, len(node.inputs)):
            node.signature = node.signature, pattern
        if (block := node.parent) and "^" in text and "form" in node.properties:
            names = filter(None, _BLOCK_NAME.findall(text))
            successors = (blocks.get((block.parent, block.properties["region"], name)) for name in names)
            node.inputs += filter(None, successors)


def _find_repetition_pattern(text: str, operand_count: int) -> tuple[int, ...]:
    """Number the value names in `text` by first occurrence, if it repeats an operand as `%m[%i + %j, %i]` does."""
    text = text.partition(" = ")[2] if text.startswith("%") else text
    if not operand_count or text.count("%") <= operand_count or "{…}" in text:
        return ()
    indices: dict[str, int] = {}
    pattern = tuple(indices.setdefault(name, len(indices)) for name in _VALUE_NAME.findall(text) if name)
    return pattern if len(pattern) > operand_count else ()
