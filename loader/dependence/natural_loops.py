"""The natural loops among the blocks of one region."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from explorer.core.algorithms import DominatorTree, find_reachable, sort_reverse_postorder


@dataclass(eq=False)
class NaturalLoop:
    blocks: set[int]
    parent: "NaturalLoop | None"


class LoopForest:
    """Blocks are numbered from 0, the entry. A cycle with several entries is not a natural loop."""

    def __init__(self, successors: Sequence[Sequence[int]], predecessors: Sequence[Sequence[int]]) -> None:
        self.loops_by_header: dict[int, NaturalLoop] = {}
        self._innermost: dict[int, NaturalLoop] = {}
        order, dominators = sort_reverse_postorder(0, successors), DominatorTree(0, successors)
        reachable_predecessors = [[other for other in others if other in dominators] for others in predecessors]
        for header in order:  # An outer loop precedes those inside it.
            if latches := [block for block in reachable_predecessors[header] if dominators.is_dominator(header, block)]:
                blocks = _find_loop_blocks(header, latches, reachable_predecessors)
                self.loops_by_header[header] = loop = NaturalLoop(blocks, self._innermost.get(header))
                self._innermost |= dict.fromkeys(blocks, loop)

    def list_exited_loops(self, source: int | None, target: int | None) -> Iterator[NaturalLoop]:
        """Yield the loops that contain block `source` but not block `target`. None is outside the region."""
        loop = None if source is None else self._innermost.get(source)
        while loop and target not in loop.blocks:
            yield loop
            loop = loop.parent


def _find_loop_blocks(header: int, latches: Sequence[int], predecessors: Sequence[Sequence[int]]) -> set[int]:
    return {header, *find_reachable(latches, lambda block: () if block == header else predecessors[block])}
