"""The access regions and buffer layouts of TIR ops, in a form that is independent of variable names."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from explorer.queries.ir.op_tree_node import OpDetail, OpTreeNode

_LAYOUT_PROPERTIES = ("dimensions", "strides", "elem_offset")
_REGION_PROPERTIES = ("reads", "writes")
_VARIABLE_NAME = re.compile(r"(?<![\w.\"])[^\W\d][\w.]*(?![\w.(\"])")
_TYPED_INTEGER = re.compile(r"\bT\.u?int\d+\((-?\d+)\)")
_CONSTANT_RANGE = re.compile(r"(?<=[\[,])(\d+):\1\+(\d+)(?=[\],])")


def add_tir_details(nodes: Sequence[OpTreeNode]) -> None:
    """Add regions and layouts to the details of the ops in `nodes`, and a canonical number to each size's signature."""
    symbols = _SymbolTable()
    for node in nodes:
        symbols.add_definition(node)
        if node.is_op:
            _add_op_details(node, symbols)
    for node in nodes:
        if node.is_size:
            node.signature = "Size", symbols.intern_size(node.properties["name"]), node.properties.get("dtype")


def _add_op_details(op: OpTreeNode, symbols: "_SymbolTable") -> None:
    values = list(_iter_defined_values(op))
    for value in values:
        symbols.add_definition(value)
    for name in _REGION_PROPERTIES:
        if name in op.properties:
            # TVMScript may omit a region, which TVM then infers.
            op.details[name] = symbols.build_detail(op, op.properties[name], is_optional=True)
    if op.parent:
        layout_sources = [(values[0] if values and "Buffer" in values[0].labels else op, "")]
    else:
        layout_sources = [(value, f" of parameter {value.properties['index']}") for value in values]
    for source, suffix in layout_sources:
        for name in _LAYOUT_PROPERTIES:
            if name in source.properties:
                op.details[name + suffix] = symbols.build_detail(op, source.properties[name])


def _iter_defined_values(op: OpTreeNode) -> Iterator[OpTreeNode]:
    """Yield a function's parameters, or the values that `op` and a `tir.block`'s axes and buffers define."""
    for child in op.children:
        if "Result" in child.labels or "results" in child.properties:
            yield child
            yield from (grandchild for grandchild in child.children if "Result" in grandchild.labels)
        elif not op.parent:
            yield from (grandchild for grandchild in child.children if "Argument" in grandchild.labels)


class _SymbolTable:
    """Resolves a name to its nearest enclosing definition, or else to a size, numbered by first occurrence."""

    def __init__(self) -> None:
        self._definitions: dict[tuple[OpTreeNode | None, str], OpTreeNode] = {}  # By enclosing block or op, and name.
        self._size_numbers: dict[str, int] = {}

    def add_definition(self, node: OpTreeNode) -> None:
        if "Result" in node.labels and node.parent:
            self._definitions[node.parent.parent, node.properties["name"]] = node
        elif "Argument" in node.labels:
            self._definitions[node.parent, node.properties["name"]] = node
        elif "results" in node.properties and not any("Result" in child.labels for child in node.children):
            self._definitions[node.parent, node.properties["results"][0]] = node

    def intern_size(self, name: str) -> int:
        return self._size_numbers.setdefault(name, len(self._size_numbers))

    def build_detail(self, op: OpTreeNode, value: Any, *, is_optional: bool = False) -> OpDetail:
        """Return the property `value` as a detail, with its names resolved in the scope of `op`."""
        text = f"[{', '.join(value)}]" if isinstance(value, list) else str(value)
        references = []

        def replace_name(match: re.Match[str]) -> str:
            # A function's parameters are in its block.
            scope = op if op.parent else next(iter(op.children), None)
            while scope and (scope, match[0]) not in self._definitions:
                scope = scope.parent
            if not scope:
                return f"#{self.intern_size(match[0])}"
            references.append(self._definitions[scope, match[0]])
            return "_"

        # TVMScript and JSON print integers and constant ranges differently.
        canonical_text = _VARIABLE_NAME.sub(replace_name, _TYPED_INTEGER.sub(r"\1", text)).replace(" ", "")
        canonical_text = _CONSTANT_RANGE.sub(_fold_constant_range, canonical_text)
        return OpDetail(text, canonical_text, tuple(references), is_optional)


def _fold_constant_range(match: re.Match[str]) -> str:
    return f"{match[1]}:{int(match[1]) + int(match[2])}"
