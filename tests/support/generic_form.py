"""Compare the MLIR reader's records for a file in custom form with those for the same IR in generic form."""

from dataclasses import dataclass, field
from typing import NamedTuple

from explorer.core.files import InputFile
from explorer.loader.readers.mlir.reader import read_file
from explorer.loader.readers.registry import ReaderContext
from explorer.loader.records import ROOT


@dataclass(eq=False)
class RecordNode:
    """A node of a `UnitSubgraph`, linked to its children, operands and successor blocks."""

    labels: tuple
    properties: dict
    children: list = field(default_factory=list)
    operands: dict = field(default_factory=dict)  # The defining node, by operand number.
    successors: list = field(default_factory=list)

    @property
    def name(self):
        return self.properties.get("op", self.properties.get("name"))

    def filter_children(self, *labels):
        """Return the children that have any of `labels`."""
        return [child for child in self.children if any(label in child.labels for label in labels)]


class TypeMismatch(NamedTuple):
    op_name: str
    line: int
    custom_type: str
    generic_type: str


def read_modules(path, warn=lambda *_: None):
    """Return the top-level ops of each chunk of the file at `path`, as trees of `RecordNode`."""
    parsed_input = read_file(InputFile(path.name, str(path), path), ReaderContext(warn))
    return [[root for unit in snapshot.units for root in _build_trees(unit)] for snapshot in parsed_input.snapshots]


def _build_trees(unit):
    subgraph = unit.build(lambda _: None)
    nodes = [
        RecordNode(template.labels, {**template.properties, **properties})
        for template, properties in zip(subgraph.templates, subgraph.properties, strict=True)
    ]
    roots = []
    for node, parent in zip(nodes, subgraph.parents, strict=True):
        (roots if parent == ROOT else nodes[parent].children).append(node)
    for source, target, operand in subgraph.flows:
        if operand >= 0:
            nodes[target].operands[operand] = nodes[source]
    for edge_type, source, target, *_ in subgraph.edges:
        if edge_type == "BRANCHES_TO":
            nodes[source].successors.append(nodes[target])
    for container, child_unit in zip(subgraph.child_containers, unit.children, strict=True):
        nodes[container].children += _build_trees(child_unit)
    return roots


class GenericFormComparison:
    """Matches the nodes of two files, and collects their `differences` and `type_mismatches`.

    Regions and operand-less terminators that custom form elides are not differences, and neither is operand order.
    """

    def __init__(self, custom_path, generic_path):
        self.differences, self.type_mismatches = [], []
        self._pairs, self._generic_nodes = [], {}
        custom_chunks, generic_chunks = read_modules(custom_path), read_modules(generic_path)
        if len(custom_chunks) != len(generic_chunks):
            self.differences.append(f"{len(custom_chunks)} custom chunks, {len(generic_chunks)} generic chunks")
        for custom_ops, generic_ops in zip(custom_chunks, generic_chunks, strict=False):
            self._match_ops(custom_ops, generic_ops)
        for custom, generic in self._pairs:
            self._compare_edges(custom, generic)
            self._compare_types(custom, generic)

    def _match_ops(self, custom_ops, generic_ops):
        custom_ops, generic_ops = _sort_by_line(custom_ops), _sort_by_line(generic_ops)
        if len(generic_ops) == len(custom_ops) + 1 and not generic_ops[-1].operands:
            generic_ops = generic_ops[:-1]
        generic_names = [op.name for op in generic_ops]
        if [op.name for op in custom_ops] != generic_names:
            self.differences.append(f"ops {[(op.name, op.properties['line']) for op in custom_ops]}, {generic_names}")
            return
        for custom, generic in zip(custom_ops, generic_ops, strict=True):
            self._pairs.append((custom, generic))
            results = (op.filter_children("Result") or [op] for op in (custom, generic))
            self._generic_nodes.update(zip(*results, strict=False))
            if not custom.properties.get("hidden_region"):
                self._match_blocks(custom, generic)

    def _match_blocks(self, custom_op, generic_op):
        custom_blocks, generic_blocks = _list_blocks(custom_op), _list_blocks(generic_op)
        if len(custom_blocks) != len(generic_blocks):
            # Custom form may omit a region that contains only an elided terminator.
            custom_blocks = [block for block in custom_blocks if not _is_trivial(block)]
            generic_blocks = [block for block in generic_blocks if not _is_trivial(block)]
        if len(custom_blocks) != len(generic_blocks):
            self.differences.append(f"blocks of {custom_op.name} on line {custom_op.properties['line']}")
            return
        for custom, generic in zip(custom_blocks, generic_blocks, strict=True):
            arguments = zip(custom.filter_children("Argument"), generic.filter_children("Argument"), strict=False)
            pairs = [(custom, generic), *arguments]
            self._generic_nodes.update(pairs)
            self._pairs += pairs
            self._match_ops(custom.filter_children("Op", "Function"), generic.filter_children("Op", "Function"))

    def _compare_edges(self, custom, generic):
        operands = {self._generic_nodes.get(operand) for operand in custom.operands.values()}
        successors = {self._generic_nodes.get(block) for block in custom.successors}
        if operands != set(generic.operands.values()) or successors != set(generic.successors):
            self.differences.append(f"edges of {custom.name} on line {custom.properties['line']}")

    def _compare_types(self, custom, generic):
        for actual, expected in zip(_list_types(custom), _list_types(generic), strict=False):
            if actual and expected and _remove_whitespace(actual) != _remove_whitespace(expected):
                self.type_mismatches.append(TypeMismatch(custom.name, custom.properties["line"], actual, expected))


def _sort_by_line(ops):
    return sorted(ops, key=lambda op: op.properties["line"])


def _list_blocks(op):
    blocks = op.filter_children("Block")
    return sorted(blocks, key=lambda block: (block.properties["region"], block.properties["index"]))


def _is_trivial(block):
    ops = block.filter_children("Op")
    return len(ops) <= 1 and not any(op.operands for op in ops)


def _list_types(node):
    if "Argument" in node.labels:
        return [node.properties.get("type")]
    if results := node.filter_children("Result"):
        return [result.properties.get("type") for result in results]
    return node.properties.get("types", [None] * len(node.properties.get("results", [])))


def _remove_whitespace(type_text):
    return "".join(type_text.split())
