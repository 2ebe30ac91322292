"""Restore the operands that release 0.1.0 stored as block arguments, in `op(%a) : (T) -> U = (%b: V) {…}`."""

import re
from collections import defaultdict

from explorer.loader.dependence.unit_index import UnitIndex
from explorer.loader.readers.mlir.access_ranges import VALUE_NAME
from explorer.loader.records import FORWARDED, ROOT, UnitSubgraph

_OPERAND_GROUP = re.compile(r"\((%[^():]*)\) : \(.*\) -> .* = \(%")


def add_missing_operands(subgraph: UnitSubgraph) -> None:
    """Append the flows into such ops, and from them to their arguments and results. Existing flows are not repeated."""
    operand_names = {
        op: VALUE_NAME.findall(match[1])
        for op, properties in enumerate(subgraph.properties)
        if "{…}" in (text := str(properties.get("text"))) and (match := _OPERAND_GROUP.search(text))
    }
    if not operand_names:
        return
    index, existing_flows = UnitIndex(subgraph), set(subgraph.flows)
    definitions = _index_definitions(index)
    for op, names in operand_names.items():
        arguments = [
            value for block in index.list_children(op, "Block")[:1] for value in index.list_children(block, "Argument")
        ]
        if not {index.get_property(argument, "name") for argument in arguments}.issuperset(names):
            continue
        other_sources = {source for source in index.operands.get(op, ()) if source >= 0}
        values = [value for name in names if (value := _resolve_name(index, definitions, op, name)) is not None]
        # The operands that precede the group keep their indices.
        flows = [(value, op, number) for number, value in enumerate(values, len(index.operands.get(op, ())))]
        flows = [flow for flow in flows if flow[0] not in other_sources]
        flows += [(op, receiver, FORWARDED) for receiver in (*arguments, *index.list_children(op, "Result"))]
        subgraph.flows += [flow for flow in flows if flow not in existing_flows]


def _index_definitions(index: UnitIndex) -> dict[int, dict[str, int]]:
    """Return the values that each block defines, by name."""
    definitions: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for node, parent in enumerate(index.parents):
        if index.has_label(node, "Value"):
            block = index.parents[parent] if index.has_label(node, "Result") else parent
            definitions[block][index.get_property(node, "name")] = node
        elif index.list_results(node) == [node]:
            definitions[parent][index.get_property(node, "results")[0]] = node
    return definitions


def _resolve_name(index: UnitIndex, definitions: dict[int, dict[str, int]], op: int, name: str) -> int | None:
    """Return the value that `name` denotes at `op`, searching the blocks of each enclosing op."""
    while (block := index.parents[op]) != ROOT:
        op = index.parents[block]
        region = index.get_property(block, "region")
        for other in (block, *index.list_children(op, "Block")):
            if name in definitions[other] and index.get_property(other, "region") == region:
                return definitions[other][name]
    return definitions[ROOT].get(name)
