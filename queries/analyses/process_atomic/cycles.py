"""Rule 1. PyPTO searches for cycles of ops or, once a function is partitioned, only for cycles of subgraphs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, cast

from explorer.core.database import Database
from explorer.queries.analyses.process_atomic.findings import CycleStep
from explorer.queries.cycles.components import BackEdge, Relation, find_strong_components, find_witness_cycles
from explorer.queries.cypher.query import Query, load_query
from explorer.queries.loops.cycles import BACKWARD_FLOWS, DEPENDENCE_RELATION

BACKWARD_FEEDS = load_query(__package__, "backward_feeds.cypher")
OP_CYCLE_NODES = load_query(__package__, "op_cycle_nodes.cypher")
SUBGRAPH_CYCLE_STEPS = load_query(__package__, "subgraph_cycle_steps.cypher")
FEEDS = Relation("FEEDS", "order")

FunctionCycles = list[tuple[int, list[CycleStep]]]  # One cycle per strongly connected component, with its function id.


class _CycleNodeRow(NamedTuple):
    function_id: int
    order: int
    is_op: bool
    magic: int
    name: str
    loc: str | None


def find_op_cycles(database: Database, function_ids: Sequence[int]) -> FunctionCycles:
    """Return a witness cycle for each strongly connected component of the functions' dataflow graphs."""
    if not (paths := _find_witness_paths(database, DEPENDENCE_RELATION, BACKWARD_FLOWS, function_ids)):
        return []
    orders_by_function: defaultdict[str, list[int]] = defaultdict(list)
    for function_id, orders in paths:
        orders_by_function[str(function_id)] += orders
    rows = OP_CYCLE_NODES.fetch_value(database, list[_CycleNodeRow], units=function_ids, orders=orders_by_function)
    rows_by_key = {(row.function_id, row.order): row for row in rows}
    cycles: FunctionCycles = []
    for function_id, orders in paths:
        nodes = [rows_by_key[function_id, order] for order in orders]
        # Ops and tensors alternate, so the node before an op is the tensor that it reads.
        steps = [
            CycleStep(node.magic, node.name, node.loc, nodes[index - 1].magic)
            for index, node in enumerate(nodes)
            if node.is_op
        ]
        cycles.append((function_id, steps))
    return cycles


def find_subgraph_cycles(database: Database, function_ids: Sequence[int]) -> FunctionCycles:
    """Return a witness cycle for each strongly connected component of the functions' subgraphs."""
    if not (paths := _find_witness_paths(database, FEEDS, BACKWARD_FEEDS, function_ids)):
        return []
    predecessors: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for function_id, orders in paths:
        predecessors[str(function_id)] |= {str(order): orders[index - 1] for index, order in enumerate(orders)}
    rows = SUBGRAPH_CYCLE_STEPS.fetch_value(
        database,
        list[tuple[int, int, tuple[int, str, str | None, int, int]]],
        units=function_ids,
        predecessors=predecessors,
    )
    steps = {(function_id, order): CycleStep(*step) for function_id, order, step in rows}
    return [(function_id, [steps[function_id, order] for order in orders]) for function_id, orders in paths]


def _find_witness_paths(
    database: Database, relation: Relation, back_edges_query: Query, function_ids: Sequence[int]
) -> list[tuple[int, list[int]]]:
    """Return, for each component, its function's id and the orders of the nodes along one of its cycles."""
    if not function_ids:
        return []
    rows = back_edges_query.fetch_value(database, list[tuple[int, str, str, int, int]], units=function_ids)
    components = find_strong_components(database, relation, [BackEdge(*row) for row in rows])
    components.sort(key=lambda component: component.ranks[0])
    paths = find_witness_cycles(database, relation, components)
    return [(cast(int, component.group), path) for component, path in zip(components, paths, strict=True)]
