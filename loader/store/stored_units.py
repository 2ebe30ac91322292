"""Read units that were stored in format 1 back into subgraphs."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from explorer.core.database import Database
from explorer.loader.records import CONTROL, FORWARDED, ROOT, NodeTemplate, UnitSubgraph

# Format 1 is frozen, so whatever else a unit has was added by an interrupted migration.
_FORMAT_1_LABELS = frozenset(("Unit", "Function", "Block", "Op", "Value", "Subgraph"))
_FORMAT_1_EDGE_TYPES = frozenset(("CONTAINS", "FLOWS_TO", "WRITES", "MAY_WRITE", "BRANCHES_TO", "VIEW_OF", "FEEDS"))
_UNIT_EDGE_TYPES = ["CALLS", "REFERS_TO", "NEXT"]
_MAX_NODES_PER_QUERY = 5000

# A unit with `parts` contains other units, and has no dependence facts.
_GROUPS = """
MATCH (unit:Unit) WHERE $low <= unit.id < $high AND unit.load = $token AND unit.parts IS NULL
WITH coalesce(unit.group, unit.id) AS group, collect(unit.id) AS unit_ids,
  sum(reduce(total = 1, count IN unit.op_counts | total + count)) AS op_count
ORDER BY group
RETURN collect([group, unit_ids, op_count])
"""
_NODE_IDS = """
MATCH (unit:Unit {load: $token}) WHERE unit.id IN $units
MATCH (unit)-[:CONTAINS*0..]->(node)
WITH DISTINCT unit, node
RETURN collect(elementId(node))
"""
_NODES = """
UNWIND $nodes AS id
MATCH (node) WHERE elementId(node) = id
RETURN collect([id, labels(node), properties(node), [
  (node)-[edge]->(target) WHERE NOT type(edge) IN $unit_edge_types
  | [type(edge), target.order, edge.operand, edge.control]
]])
"""

_NodeRow = tuple[str, list[str], dict[str, Any], list[tuple[str, int, int | None, bool | None]]]


@dataclass(frozen=True)
class UnitGroup:
    """The units that share one subgraph. `id` is the smallest of `unit_ids`."""

    id: int
    unit_ids: list[int]
    op_count: int


@dataclass
class StoredSubgraph:
    """A group's format 1 subgraph, with the element id of each node.

    `leftover_ids` are the nodes that an interrupted migration added, and `leftover_edges` has the source and the type
    of the edges that it added.
    """

    subgraph: UnitSubgraph = field(default_factory=UnitSubgraph)
    element_ids: list[str] = field(default_factory=list)
    leftover_ids: list[str] = field(default_factory=list)
    leftover_edges: set[tuple[str, str]] = field(default_factory=set)


def fetch_unit_groups(database: Database, unit_ids: range, load_token: str) -> list[UnitGroup]:
    """Return the groups of the units in `unit_ids` that contain no other unit, sorted by id."""
    [rows] = database.fetch_one(_GROUPS, low=unit_ids.start, high=unit_ids.stop, token=load_token)
    return [UnitGroup(*row) for row in rows]


def fetch_node_rows(database: Database, groups: Sequence[UnitGroup], load_token: str) -> list[list[_NodeRow]]:
    """Return the nodes of each of `groups`, for `restore_subgraph`."""
    group_ids = {unit_id: group.id for group in groups for unit_id in group.unit_ids}
    rows_by_group = defaultdict(list)
    for row in _generate_rows(database, list(group_ids), load_token):
        rows_by_group[group_ids.get(row[2].get("owner", ROOT))].append(row)
    return [rows_by_group[group.id] for group in groups]


def restore_subgraph(rows: Sequence[_NodeRow]) -> StoredSubgraph:
    """Return the subgraph of `rows`, which are all the nodes of one group.

    The split of properties between a node and its template is not stored, so both get all of them.
    """
    stored = StoredSubgraph()
    subgraph, edges = stored.subgraph, []
    for element_id, labels, properties, node_edges in sorted(rows, key=lambda row: row[2]["order"]):
        is_original = not _FORMAT_1_LABELS.isdisjoint(labels)
        if is_original:
            subgraph.add_node(NodeTemplate(tuple(labels), properties), ROOT, properties)
            stored.element_ids.append(element_id)
        else:
            stored.leftover_ids.append(element_id)
        for edge_type, target, operand, is_control in node_edges:
            if edge_type not in _FORMAT_1_EDGE_TYPES:
                stored.leftover_edges.add((element_id, edge_type))
            elif is_original:
                edges.append((edge_type, properties["order"], target, operand, is_control))
    # Neo4j does not keep the order of edges. Readers add those with an operand first.
    edges.sort(key=lambda edge: (edge[1], math.inf if edge[3] is None else edge[3], edge[2]))
    for edge_type, source, target, operand, is_control in edges:
        if edge_type == "FLOWS_TO":
            subgraph.flows.append(
                (source, target, CONTROL if is_control else FORWARDED if operand is None else operand)
            )
        elif edge_type != "CONTAINS":
            subgraph.edges.append((edge_type, source, target, {} if operand is None else {"operand": operand}))
        elif target < len(subgraph.parents):
            subgraph.parents[target] = source
    return stored


def _generate_rows(database: Database, unit_ids: list[int], load_token: str) -> Iterator[_NodeRow]:
    [element_ids] = database.fetch_one(_NODE_IDS, units=unit_ids, token=load_token)
    for start in range(0, len(element_ids), _MAX_NODES_PER_QUERY):
        nodes = element_ids[start : start + _MAX_NODES_PER_QUERY]
        yield from database.fetch_one(_NODES, nodes=nodes, unit_edge_types=_UNIT_EDGE_TYPES)[0]
