"""The graph view of a function's control-flow graph, in which loops are groups."""

from typing import NamedTuple

import msgspec

from explorer.core.database import Database
from explorer.queries.browse.graph_view import (
    GraphView,
    ViewEdge,
    ViewGroup,
    ViewNode,
    create_bounded_view,
    format_group_title,
)
from explorer.queries.browse.keys import NodeKey
from explorer.queries.cypher.query import load_query
from explorer.queries.loops.control_flow import find_branch_loops
from explorer.queries.programs.scope import Scope

BLOCKS = load_query(__package__, "blocks.cypher")
_MAX_BLOCKS = 2000
_MAX_OP_NAMES_PER_BLOCK = 6


class _BlockProperties(msgspec.Struct):
    order: int
    line: int | None
    name: str | None
    index: int | None
    region: int | None
    field: str | None


class _BlockParent(msgspec.Struct):
    """The op or function whose region contains a block."""

    order: int
    line: int | None
    name: str | None
    is_loop: bool


class _BlockRow(NamedTuple):
    element_id: str
    block: _BlockProperties
    parent: _BlockParent
    enclosing_block_order: int | None
    successor_orders: list[int]
    op_count: int
    op_names: list[str]


class _LoopGroup(NamedTuple):
    """A control-flow loop. Its blocks and headers are element ids."""

    group_id: str
    title: str
    block_ids: set[str]
    header_ids: set[str]


def build_cfg_view(scope: Scope, unit_id: int) -> GraphView:
    """Return the unit's blocks, with an edge for each branch, and one from a block into each region of its ops."""
    rows = BLOCKS.fetch_all(
        scope.database, _BlockRow, unit=unit_id, max_blocks=_MAX_BLOCKS, max_op_names=_MAX_OP_NAMES_PER_BLOCK
    )
    is_truncated = len(rows) == _MAX_BLOCKS
    loops = [] if is_truncated else _fetch_loop_groups(scope.database, unit_id)
    ids_by_order: dict[int | None, str] = {row.block.order: row.element_id for row in rows}
    nodes, edges, groups = dict[str, ViewNode](), list[ViewEdge](), dict[str, ViewGroup]()
    for row in rows:
        block, parent = row.block, row.parent
        enclosing_node = nodes.get(ids_by_order.get(row.enclosing_block_order, ""))
        enclosing_loops = [loop for loop in loops if row.element_id in loop.block_ids]
        loop_titles = [(str(parent.order), format_group_title(parent.name, parent.line))] if parent.is_loop else []
        loop_titles += [(loop.group_id, loop.title) for loop in enclosing_loops]
        group_id = enclosing_node.group_id if enclosing_node else None
        for loop_id, loop_title in loop_titles:
            group_id = groups.setdefault(loop_id, ViewGroup(loop_id, loop_title, group_id, "loop")).id
        nodes[row.element_id] = ViewNode(
            id=row.element_id,
            key=str(NodeKey(unit_id, block.order, block.line)),
            program_id=scope.program.id,
            kind="block",
            title=block.name or block.field or (f"region {block.region}" if enclosing_node else "entry"),
            subtitles=_summarize_ops(row),
            line=block.line,
            group_id=group_id,
        )
        for target in (ids_by_order[order] for order in row.successor_orders if order in ids_by_order):
            is_back_edge = any(target in loop.header_ids for loop in enclosing_loops)
            edges.append(ViewEdge(row.element_id, target, "back" if is_back_edge else "branch"))
        if enclosing_node and block.index == 0:
            edges.append(ViewEdge(enclosing_node.id, row.element_id, "control", parent.name))
    if is_truncated:
        return GraphView(list(nodes.values()), size_over_limit=f"{_MAX_BLOCKS:,} blocks or more")
    return create_bounded_view(list(nodes.values()), edges, list(groups.values()), "blocks")


def _fetch_loop_groups(database: Database, unit_id: int) -> list[_LoopGroup]:
    """Return the unit's control-flow loops, largest first, so that an outer loop precedes its inner loops."""
    loop_groups = []
    for index, loop in enumerate(sorted(find_branch_loops(database, [unit_id]), key=lambda loop: -len(loop.blocks))):
        kind = "irreducible loop" if len(loop.headers) > 1 else "loop"
        title = f"{kind} {loop.headers[0].name or ''}, depth {loop.headers[0].loop_depth}"
        block_ids = {block.element_id for block in loop.blocks}
        header_ids = {header.element_id for header in loop.headers}
        loop_groups.append(_LoopGroup(f"loop{index}", title, block_ids, header_ids))
    return loop_groups


def _summarize_ops(row: _BlockRow) -> list[str]:
    """Return the block's op names, with the number of omitted ops before the last name."""
    if omitted_count := row.op_count - len(row.op_names):
        return [*row.op_names[:-1], f"… {omitted_count:,} more", row.op_names[-1]]
    return row.op_names
