"""The derivation of `Block.loop_depth` and `Block.loop_header`."""

from collections import Counter

from explorer.core.database import Database
from explorer.queries.cypher.query import load_query
from explorer.queries.loops.control_flow import find_branch_loops

UNITS_WITH_LOOPS = load_query(__package__, "units_with_loops.cypher")
SET_LOOP_DEPTH_STRUCTURED = load_query(__package__, "set_loop_depth_structured.cypher")
SET_LOOP_DEPTH_BRANCHING = load_query(__package__, "set_loop_depth_branching.cypher")


def derive_loop_depth(database: Database, unit_ids: range) -> None:
    """Store the number of structured and control-flow loops around each block. The loader writes a depth of 0."""
    structured_unit_ids, branching_unit_ids = UNITS_WITH_LOOPS.fetch_one(
        database, tuple[list[int], list[int]], low=unit_ids.start, high=unit_ids.stop
    )
    if structured_unit_ids:
        SET_LOOP_DEPTH_STRUCTURED.write_autocommit(database, units=structured_unit_ids)
    if branching_unit_ids:
        loops = find_branch_loops(database, branching_unit_ids)
        depths = Counter(block.element_id for loop in loops for block in loop.blocks)
        header_ids = {block.element_id for loop in loops for block in loop.headers}
        blocks = [(block_id, depth, block_id in header_ids) for block_id, depth in depths.items()]
        SET_LOOP_DEPTH_BRANCHING.write_autocommit(database, blocks=blocks)
