"""Graph views: subgraphs that are small enough to lay out, with the titles and groups that the web UI displays."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from explorer.core.database import Database
from explorer.core.ids import get_program_id
from explorer.queries.browse.keys import NodeKey
from explorer.queries.cypher.query import load_query

VIEW_NODES = load_query(__package__, "view_nodes.cypher")
MAX_VIEW_NODES = 300
_MAX_VIEW_EDGES = 900
# The layout or encoding of a shaped type is long, so only a node's details include it.
_TYPE_LAYOUT = re.compile(r", (?:#|strided<|affine_map<).*>$")
# A node's kind is the first of these labels that it has.
_KIND_LABELS = (
    "Function",
    "Block",
    "Tensor",
    "Buffer",
    "Argument",
    "Result",
    "Value",
    "Subgraph",
    "Loop",
    "Call",
    "Op",
)
_EDGE_KINDS = {
    "FLOWS_TO": "value",
    "WRITES": "memory",
    "MAY_WRITE": "memory",
    "MEMORY_FLOWS_TO": "memory",
    "CONTROLS": "control",
    "BRANCHES_TO": "branch",
    "CALLS": "call",
}
_UNLABELED_EDGE_TYPES = {*_EDGE_KINDS, "CONTAINS", "FEEDS"}
_VARIABLE_USE_TITLE_PREFIX = "tir.var "


@dataclass(frozen=True)
class ViewNode:
    """`id` is unique within its view. `key` and `program_id` are None for a node outside any unit."""

    id: str
    key: str | None
    program_id: int | None
    kind: str
    title: str
    subtitles: list[str]
    line: int | None = None
    group_id: str | None = None
    memory_space: str | None = None
    subgraph_index: int | None = None
    hidden_neighbor_count: int = 0


@dataclass(frozen=True)
class ViewEdge:
    """`source` and `target` are `ViewNode` ids."""

    source: str
    target: str
    kind: str
    label: str | None = None


@dataclass(frozen=True)
class ViewGroup:
    """A cluster of nodes and nested groups, such as a region or a loop."""

    id: str
    title: str
    parent_id: str | None
    kind: str = "region"


@dataclass(frozen=True)
class GraphView:
    """`size_over_limit`, such as "400 nodes", is set if the graph is too large to lay out.

    The view then has no edges or groups, and any `nodes` are for display as a table.
    """

    nodes: list[ViewNode] = field(default_factory=list)
    edges: list[ViewEdge] = field(default_factory=list)
    groups: list[ViewGroup] = field(default_factory=list)
    size_over_limit: str | None = None


class _AncestorRow(NamedTuple):
    order: int
    line: int | None
    name: str | None
    is_function: bool


class _ViewNodeRow(NamedTuple):
    """An ad hoc query can return nodes and edges that explorer did not write, so property values have any type."""

    element_id: str
    labels: list[str]
    properties: dict[str, Any]
    ancestors: list[_AncestorRow]
    edges: list[tuple[str, str, Any]]
    hidden_neighbor_count: int


def create_bounded_view(
    nodes: list[ViewNode], edges: list[ViewEdge], groups: list[ViewGroup], node_noun: str = "nodes"
) -> GraphView:
    """Return the view, or only its nodes and `size_over_limit` if it has too many nodes or edges."""
    if len(nodes) > MAX_VIEW_NODES:
        return GraphView(nodes, size_over_limit=f"{len(nodes):,} {node_noun}")
    if len(edges) > _MAX_VIEW_EDGES:
        return GraphView(nodes, size_over_limit=f"{len(nodes):,} {node_noun} and {len(edges):,} edges")
    return GraphView(nodes, edges, groups)


def build_induced_view(database: Database, element_ids: Sequence[str]) -> GraphView:
    """Return these nodes and every edge between them. Each node's `id` is its element id.

    Enclosing ops are groups. So are functions and subgraphs, if the nodes belong to several.
    """
    if len(element_ids) > MAX_VIEW_NODES:
        return GraphView(size_over_limit=f"{len(element_ids):,} nodes")
    rows = VIEW_NODES.fetch_all(database, _ViewNodeRow, nodes=list(element_ids))
    has_several_units = len({row.properties["owner"] for row in rows}) > 1
    has_several_subgraphs = len({row.properties["subgraph"] for row in rows} - {None}) > 1
    nodes, edges, groups = [], [], dict[str, ViewGroup]()
    for row in rows:
        owner, subgraph_index = row.properties["owner"], row.properties["subgraph"]
        group_titles = [
            (f"{owner}.{order}", f"@{name}" if is_function else format_group_title(name, line))
            for order, line, name, is_function in sorted(row.ancestors)
            if has_several_units or not is_function
        ]
        if has_several_subgraphs and subgraph_index is not None:
            group_titles.append((f"{owner}.subgraph{subgraph_index}", f"subgraph {subgraph_index}"))
        parent_id = None
        for group_id, title in group_titles:
            parent_id = groups.setdefault(group_id, ViewGroup(group_id, title, parent_id)).id
        nodes.append(_create_node(row, parent_id))
        edges += [_create_edge(row.element_id, *edge) for edge in row.edges]
    return create_bounded_view(nodes, edges, list(groups.values()))


def contract_variable_uses(view: GraphView, preserved_key: str) -> GraphView:
    """Replace each `tir.var` node, which is one use of a variable, with an edge from the definition to the user.

    The node with `preserved_key` stays, and so does one whose definition or user is not in `view`.
    """
    use_ids = {
        node.id
        for node in view.nodes
        if node.title.startswith(_VARIABLE_USE_TITLE_PREFIX) and node.key != preserved_key
    }
    definition_ids = {edge.target: edge.source for edge in view.edges if edge.target in use_ids}
    contracted_ids = definition_ids.keys() & {edge.source for edge in view.edges}
    edges = [
        replace(edge, source=definition_ids[edge.source]) if edge.source in contracted_ids else edge
        for edge in view.edges
        if edge.target not in contracted_ids
    ]
    nodes = [node for node in view.nodes if node.id not in contracted_ids]
    return replace(view, nodes=nodes, edges=list(dict.fromkeys(edges)))


def format_group_title(op_name: str | None, line: int | None) -> str:
    return f"{op_name}, line {line}" if line else str(op_name)


def _create_edge(source: str, target: str, edge_type: str, is_control: bool) -> ViewEdge:
    kind = "control" if is_control else _EDGE_KINDS.get(edge_type, "other")
    return ViewEdge(source, target, kind, None if edge_type in _UNLABELED_EDGE_TYPES else edge_type)


def _create_node(row: _ViewNodeRow, group_id: str | None) -> ViewNode:
    labels, properties = row.labels, row.properties
    kind_label, owner = _select_kind_label(labels), properties["owner"]
    is_in_unit = type(owner) is int and properties["order"] is not None
    # A tile op's type and memory space would repeat those of its output tensor, which is a separate node.
    is_tile_op = "Op" in labels and properties["magic"] is not None
    return ViewNode(
        id=row.element_id,
        key=str(NodeKey(owner, properties["order"], properties["line"])) if is_in_unit else None,
        program_id=get_program_id(owner) if is_in_unit else None,
        kind=kind_label.lower(),
        title=_format_op_title(properties) if "Op" in labels else _format_title(kind_label, properties),
        subtitles=[] if is_tile_op else _format_subtitles(properties),
        line=properties["line"],
        group_id=group_id,
        memory_space=None if is_tile_op or properties["space"] is None else str(properties["space"]),
        subgraph_index=properties["index"] if kind_label == "Subgraph" else None,
        hidden_neighbor_count=row.hidden_neighbor_count,
    )


def _select_kind_label(labels: list[str]) -> str:
    kind_label = next((label for label in _KIND_LABELS if label in labels), None)
    return kind_label or next(iter(set(labels) - {"Explorer"}), "Node")


def _format_op_title(properties: Mapping[str, Any]) -> str:
    assignment = f"{properties['results'][0].partition('#')[0]} =" if properties["results"] else None
    callee = f"@{properties['callee']}" if properties["callee"] else None
    magic = None if properties["magic"] is None else f"#{properties['magic']}"
    identifier = callee or properties["variable"] or properties["buffer"] or properties["attr_name"] or magic
    return " ".join(str(token) for token in (assignment, properties["name"], identifier) if token)


def _format_title(kind_label: str, properties: Mapping[str, Any]) -> str:
    if kind_label == "Function":
        return f"@{properties['name']}"
    if properties["name"]:
        return str(properties["name"])
    return kind_label.lower() if properties["index"] is None else f"{kind_label.lower()} {properties['index']}"


def _format_subtitles(properties: Mapping[str, Any]) -> list[str]:
    """Return one line with the node's constant value and its type, or no line if it has neither."""
    type_names = properties["types"] or filter(None, [properties["type"]])
    type_text = ", ".join(_TYPE_LAYOUT.sub(">", type_name) for type_name in type_names)
    values = (properties["attr_value"], type_text or properties["dtype"] or properties["pass"])
    texts = [str(value) for value in values if value is not None]
    return [" : ".join(texts)] if texts else []
