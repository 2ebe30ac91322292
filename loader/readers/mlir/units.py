"""Partition a document into units: functions and module-level ops that are stored and shared independently."""

from collections.abc import Sequence
from functools import partial

from explorer.loader.readers.mlir.document import MLIRDocument
from explorer.loader.readers.mlir.graph_builder import build_subgraph
from explorer.loader.readers.mlir.op_descriptors import OpDescriptor, to_attribute_properties
from explorer.loader.readers.mlir.parser import ParsedOp
from explorer.loader.records import Properties, UnitDescriptor


def find_outermost_module(document: MLIRDocument) -> ParsedOp | None:
    """Return the `module` op that contains all other ops, or None if the module is implicit."""
    ops = document.tree.ops
    if len(ops) == 1 and _describe_module_level_op(document, ops[0]).name == "builtin.module":
        return ops[0]
    return None


def extract_module_properties(document: MLIRDocument, module: ParsedOp) -> Properties:
    """Return the `attr_*` properties of `module`, and its `name` if it has one."""
    descriptor = _describe_module_level_op(document, module)
    properties = to_attribute_properties(descriptor.attributes)
    if descriptor.defined_symbol:
        properties["name"] = descriptor.defined_symbol
    return properties


def list_child_ops(op: ParsedOp) -> list[ParsedOp]:
    """Return the ops that are directly in the regions of `op`."""
    return [child for blocks in op.regions or () for block in blocks for child in block.ops]


def describe_units(document: MLIRDocument, ops: Sequence[ParsedOp], *, with_digests: bool) -> list[UnitDescriptor]:
    """Return the units for the `ops` of one module, in source order.

    Ops that may share SSA values form one unit, at the position of the first of them.
    """
    return [_describe_unit(document, group, with_digests) for group in _group_ops(document, ops)]


def _describe_module_level_op(document: MLIRDocument, op: ParsedOp) -> OpDescriptor:
    return document.describe_op(op, at_module_level=True)[0]


def _group_ops(document: MLIRDocument, ops: Sequence[ParsedOp]) -> list[list[ParsedOp]]:
    """Return the root ops of each unit."""
    descriptors = [_describe_module_level_op(document, op) for op in ops]
    if not any(descriptor.result_counts for descriptor in descriptors):
        return [[op] for op in ops]
    groups: list[list[ParsedOp]] = []
    shared_group: list[ParsedOp] = []
    for op, descriptor in zip(ops, descriptors, strict=True):
        if descriptor.defined_symbol is not None or _is_container(document, op):
            groups.append([op])
            continue
        if not shared_group:
            groups.append(shared_group)
        shared_group.append(op)
    return groups


def _describe_unit(document: MLIRDocument, ops: list[ParsedOp], with_digests: bool) -> UnitDescriptor:
    first_op = ops[0]
    descriptor = _describe_module_level_op(document, first_op)
    child_groups = _group_ops(document, list_child_ops(first_op)) if _is_container(document, first_op) else []
    digest = document.compute_digest(_compute_line_ranges(ops, child_groups)) if with_digests else b""
    document.unit_end_lines[first_op.line] = ops[-1].end_line
    children = tuple(_describe_unit(document, group, with_digests) for group in child_groups)
    build = partial(build_subgraph, document, ops, [group[0] for group in child_groups])
    return UnitDescriptor(descriptor.name, descriptor.defined_symbol, digest, build, children, line=first_op.line)


def _is_container(document: MLIRDocument, op: ParsedOp) -> bool:
    """Return whether `op` is a module, or an op with unknown effects that contains functions as a module does."""
    descriptor = _describe_module_level_op(document, op)
    if not op.regions or op.values or descriptor.is_function:
        return False
    if any(block.label and block.label.values for blocks in op.regions for block in blocks):
        return False
    if descriptor.semantics.role == "module":
        return True
    return descriptor.effects is None and any(
        _describe_module_level_op(document, child).is_function or _is_container(document, child)
        for child in list_child_ops(op)
    )


def _compute_line_ranges(ops: list[ParsedOp], child_groups: list[list[ParsedOp]]) -> list[tuple[int, int]]:
    """Return the inclusive line ranges of a unit, without the lines of its child units."""
    if not child_groups:
        return [(op.line, op.end_line) for op in ops]
    container = ops[0]
    header_end = max(min(group[0].line for group in child_groups) - 1, container.line)
    footer_start = min(max(group[-1].end_line for group in child_groups) + 1, container.end_line)
    return [(container.line, header_end), (footer_start, container.end_line)]
