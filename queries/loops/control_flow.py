"""The loop nesting forest of control-flow graphs.

The outermost loops of a region are the strongly connected components of its blocks. A loop's headers are the blocks at
which it can be entered, and its inner loops are the components that remain without those.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from explorer.core.database import Database
from explorer.queries.cycles.components import BackEdge, Relation, find_strong_components
from explorer.queries.cypher.query import load_query

BRANCHES = load_query(__package__, "branches.cypher")
_BRANCH_RELATION = Relation("BRANCHES_TO", "index")


@dataclass(frozen=True)
class BlockInfo:
    """A block, with its `index` in its region."""

    element_id: str
    index: int
    name: str | None
    line: int | None
    loop_depth: int


@dataclass(frozen=True)
class BranchLoop:
    """A loop's blocks, including those of its inner loops. It is irreducible if it has several `headers`."""

    unit_id: int
    headers: list[BlockInfo]
    blocks: list[BlockInfo]


class _Branch(NamedTuple):
    source_id: str
    target_id: str
    source_index: int
    target_index: int
    target_name: str | None
    target_line: int | None
    target_loop_depth: int


def find_branch_loops(database: Database, unit_ids: Sequence[int]) -> list[BranchLoop]:
    """Return the control-flow loops of `unit_ids`. Within a region, a loop precedes its inner loops."""
    blocks_by_region: defaultdict[Hashable, dict[int, BlockInfo]] = defaultdict(dict)
    predecessors: defaultdict[tuple[Hashable, int], list[int]] = defaultdict(list)
    unit_ids_by_region: dict[Hashable, int] = {}
    back_edges = []
    region: Hashable
    rows = BRANCHES.fetch_all(database, tuple[int, int, int, list[_Branch]], units=unit_ids)
    for unit_id, parent_order, region_index, branches in rows:
        region = unit_id, parent_order, region_index
        unit_ids_by_region[region] = unit_id
        for source_id, target_id, source_index, target_index, name, line, loop_depth in branches:
            blocks_by_region[region][target_index] = BlockInfo(target_id, target_index, name, line, loop_depth)
            predecessors[region, target_index].append(source_index)
            if target_index <= source_index:
                back_edges.append(BackEdge(region, source_id, target_id, source_index, target_index))
    loops: list[BranchLoop] = []
    allowed_indices: dict[Hashable, set[int]] | None = None
    while back_edges:
        components = find_strong_components(database, _BRANCH_RELATION, back_edges, allowed_indices)
        back_edges, allowed_indices = [], defaultdict(set)
        for component in components:
            region, members = component.group, set(component.ranks)
            entry_indices = [
                index for index in component.ranks if index == 0 or not members.issuperset(predecessors[region, index])
            ]
            # The header of an unreachable loop is its first block.
            header_indices = entry_indices or component.ranks[:1]
            blocks = blocks_by_region[region]
            headers = [blocks[index] for index in header_indices]
            loops.append(BranchLoop(unit_ids_by_region[region], headers, [blocks[index] for index in component.ranks]))
            body_indices = members.difference(header_indices)
            allowed_indices[region] |= body_indices
            back_edges += [edge for edge in component.back_edges if {edge.head_rank, edge.tail_rank} <= body_indices]
    return loops
