"""The tree of units that a dump prints, and the operations on such trees. Updates share unchanged subtrees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from explorer.loader.records import BuildSubgraph, OnStable, UnitDescriptor, UnitSubgraph

TreePath = tuple[int, ...]  # Child indices, starting at the top-level units.
UnitKey = tuple[str, str | None]  # Op name and symbol name. Several units may have the same key.
LocatedNode = tuple[TreePath, "DumpNode"]
DumpNodeIndex = dict[UnitKey, list[LocatedNode]]


class TextFeatures(NamedTuple):
    """What distinguishes units with the same key: the symbols that they reference, and their normalized lines."""

    symbols: frozenset[str]
    lines: frozenset[str]


@dataclass(eq=False)
class DumpNode:
    """A printed unit. `compute_local_features` returns the `TextFeatures` fields of the text outside `children`."""

    unit: UnitDescriptor
    children: tuple["DumpNode", ...]
    compute_local_features: Callable[[], tuple[frozenset[str], frozenset[str]]]

    @property
    def key(self) -> UnitKey:
        return self.unit.op, self.unit.name

    @cached_property
    def features(self) -> TextFeatures:
        """The features of this node and its descendants."""
        symbols, lines = zip(self.compute_local_features(), *(child.features for child in self.children), strict=True)
        return TextFeatures(frozenset().union(*symbols), frozenset().union(*lines))

    @cached_property
    def defined_symbols(self) -> frozenset[str]:
        """The names of the descendants."""
        return collect_defined_symbols(self.children)

    @cached_property
    def descendant_index(self) -> DumpNodeIndex:
        return build_node_index(self.children)


def collect_defined_symbols(nodes: Sequence[DumpNode]) -> frozenset[str]:
    """Return the names of `nodes` and of their descendants."""
    names = frozenset(node.unit.name for node in nodes if node.unit.name)
    return names.union(*(node.defined_symbols for node in nodes))


def build_node_index(nodes: Sequence[DumpNode]) -> DumpNodeIndex:
    """Return `nodes` and their descendants with their paths, grouped by key, in preorder."""
    node_index: DumpNodeIndex = {}
    for index, node in enumerate(nodes):
        node_index.setdefault(node.key, []).append(((index,), node))
        for key, descendants in node.descendant_index.items() if node.children else ():
            node_index.setdefault(key, []).extend(((index, *path), descendant) for path, descendant in descendants)
    return node_index


def resolve_tree_path(nodes: Sequence[DumpNode], path: TreePath) -> list[DumpNode]:
    """Return the node for each index of `path`, outermost first."""
    path_nodes = []
    for index in path:
        path_nodes.append(nodes[index])
        nodes = nodes[index].children
    return path_nodes


def replace_node(nodes: tuple[DumpNode, ...], path: TreePath, new_node: DumpNode) -> tuple[DumpNode, ...]:
    """Return a copy of `nodes` that has `new_node` at `path`."""
    index, child_path = path[0], path[1:]
    if child_path:
        new_node = _replace_children(nodes[index], replace_node(nodes[index].children, child_path, new_node))
    return (*nodes[:index], new_node, *nodes[index + 1 :])


def mark_first_seen(node: DumpNode, seen_keys: set[UnitKey]) -> DumpNode:
    """Return a copy of `node` in which each unit whose key is not in `seen_keys` gets the property `first_seen`.

    Such a unit may have existed before its first dump, so that dump does not prove that the pass created it.
    """
    node = _replace_children(node, tuple(mark_first_seen(child, seen_keys) for child in node.children))
    if node.key not in seen_keys:
        node.unit = replace(node.unit, build=partial(_build_marked_subgraph, node.unit.build, [True]))
    return node


def _replace_children(node: DumpNode, children: tuple[DumpNode, ...]) -> DumpNode:
    unit = replace(node.unit, children=tuple(child.unit for child in children))
    return DumpNode(unit, children, node.compute_local_features)


def _build_marked_subgraph(
    build_subgraph: BuildSubgraph, pending_mark: list[bool], on_stable: OnStable
) -> UnitSubgraph:
    subgraph = build_subgraph(on_stable)
    # A container is rebuilt whenever a descendant changes, and only its first version is marked.
    if pending_mark:
        subgraph.properties[0]["first_seen"] = pending_mark.pop()
    return subgraph
