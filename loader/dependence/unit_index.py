"""Adjacency lists over a unit's subgraph."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from explorer.loader.records import CONTROL, FORWARDED, ROOT, UnitSubgraph

MISSING_OPERAND = -1


class UnitIndex:
    """`operands` has each op's operands by index. `forwarded` and `conditions` have the other sources of a node."""

    def __init__(self, subgraph: UnitSubgraph) -> None:
        self.subgraph, self.templates, self.parents = subgraph, subgraph.templates, subgraph.parents
        self.children: defaultdict[int, list[int]] = defaultdict(list)
        for node, parent in enumerate(subgraph.parents):
            self.children[parent].append(node)
        self.roots = self.children[ROOT]
        self.operands: dict[int, list[int]] = {}
        self.forwarded: defaultdict[int, list[int]] = defaultdict(list)
        self.conditions: defaultdict[int, list[int]] = defaultdict(list)
        for source, target, operand in subgraph.flows:
            if operand == FORWARDED:
                self.forwarded[target].append(source)
            elif operand == CONTROL:
                self.conditions[target].append(source)
            else:
                operands = self.operands.setdefault(target, [])
                operands += [MISSING_OPERAND] * (operand + 1 - len(operands))
                operands[operand] = source
        self._targets: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
        for edge in subgraph.edges:
            self._targets[edge[0], edge[1]].append(edge[2])

    def get_property(self, node: int, name: str) -> Any:
        value = self.templates[node].properties.get(name)
        return self.subgraph.properties[node].get(name) if value is None else value

    def has_label(self, node: int, label: str) -> bool:
        return label in self.templates[node].labels

    def list_children(self, node: int, label: str) -> list[int]:
        templates = self.templates
        return [child for child in self.children.get(node, ()) if label in templates[child].labels]

    def list_targets(self, node: int, edge_type: str) -> Sequence[int]:
        """Return the targets of the node's edges of `edge_type`, which is neither `CONTAINS` nor `FLOWS_TO`."""
        return self._targets.get((edge_type, node), ())

    def list_regions(self, op: int) -> list[list[int]]:
        """Return the blocks of each non-empty region of `op`, entry block first."""
        regions = defaultdict(list)
        for block in self.list_children(op, "Block"):
            regions[self.get_property(block, "region")].append(block)
        return [regions[region] for region in sorted(regions)]

    def list_results(self, op: int) -> list[int]:
        """Return the nodes of the results of `op`. An ordinary op is its own result."""
        return self.list_children(op, "Result") or ([op] if "results" in self.subgraph.properties[op] else [])

    def is_constant(self, node: int) -> bool:
        return self.templates[node].properties.get("role") == "constant"
