"""Graph algorithms on data that is already in memory."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def find_reachable(roots: Iterable[Node], get_successors: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """Return `roots` and every node reachable from them, each once, in breadth-first order."""
    nodes = list(dict.fromkeys(roots))
    visited = set(nodes)
    for node in nodes:  # The list is also the worklist: appended nodes are visited.
        for successor in get_successors(node):
            if successor not in visited:
                visited.add(successor)
                nodes.append(successor)
    return nodes


def sort_reverse_postorder(entry: int, successors: Sequence[Sequence[int]]) -> list[int]:
    """Return the nodes reachable from `entry` so that only back edges lead to an earlier one."""
    postorder, visited = [], {entry}
    stack = [(entry, iter(successors[entry][::-1]))]
    while stack:
        node, remaining = stack[-1]
        if (successor := next((other for other in remaining if other not in visited), None)) is None:
            postorder.append(node)
            stack.pop()
        else:
            visited.add(successor)
            stack.append((successor, iter(successors[successor][::-1])))
    return postorder[::-1]


def invert_edges(successors: Sequence[Sequence[int]]) -> list[list[int]]:
    """Return the predecessors of each node of a graph whose nodes are numbered from 0."""
    predecessors: list[list[int]] = [[] for _ in successors]
    for node, targets in enumerate(successors):
        for target in targets:
            predecessors[target].append(node)
    return predecessors


def compute_dominators(order: Sequence[int], predecessors: Sequence[Sequence[int]]) -> dict[int, int]:
    """Return the immediate dominator of each node of `order`, a reverse postorder. The entry maps to itself."""
    ranks = {node: rank for rank, node in enumerate(order)}
    # With the latest predecessor first, a join with many predecessors walks up the tree only once.
    ranked = [sorted((ranks[other] for other in predecessors[node] if other in ranks), reverse=True) for node in order]
    dominators = [0] + [-1] * (len(order) - 1)
    has_changed = True
    while has_changed:
        has_changed = False
        for rank in range(1, len(order)):
            common = -1
            for other in ranked[rank]:
                if dominators[other] >= 0:
                    common = other if common < 0 else common
                    while common != other:
                        common, other = (dominators[common], other) if common > other else (common, dominators[other])
            has_changed |= dominators[rank] != common
            dominators[rank] = common
    return {node: order[dominator] for node, dominator in zip(order, dominators, strict=True)}


def compute_dominance_frontiers(
    dominators: Mapping[int, int], predecessors: Sequence[Sequence[int]]
) -> dict[int, list[int]]:
    """Return the dominance frontier of each node. The entry must have no predecessor."""
    frontiers: dict[int, list[int]] = {node: [] for node in dominators}
    for node, dominator in dominators.items():
        for runner in predecessors[node]:
            while runner in dominators and runner != dominator and frontiers[runner][-1:] != [node]:
                frontiers[runner].append(node)
                runner = dominators[runner]
    return frontiers


class DominatorTree:
    """Answers dominance queries in constant time. `node in tree` holds for the nodes that `entry` reaches."""

    def __init__(self, entry: int, successors: Sequence[Sequence[int]]) -> None:
        order = sort_reverse_postorder(entry, successors)
        self.parents = compute_dominators(order, invert_edges(successors))
        self._sizes = dict.fromkeys(order, 1)
        for node in order[:0:-1]:
            self._sizes[self.parents[node]] += self._sizes[node]
        self._preorder, next_numbers = {entry: 0}, {entry: 1}
        for node in order[1:]:
            self._preorder[node] = number = next_numbers[self.parents[node]]
            next_numbers[self.parents[node]] += self._sizes[node]
            next_numbers[node] = number + 1

    def __contains__(self, node: int) -> bool:
        return node in self._preorder

    def is_dominator(self, dominator: int, node: int) -> bool:
        """Return whether every path from the entry to `node` includes `dominator`. Both must be reachable."""
        preorder = self._preorder
        return (
            dominator in preorder
            and node in preorder
            and 0 <= preorder[node] - preorder[dominator] < self._sizes[dominator]
        )
