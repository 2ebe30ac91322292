"""Interactive access to one scope: its text, its nodes and graph views of them.

Nodes are identified by the string form of `NodeKey`, and positions by the rows of a `Document`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from explorer.context.graph_context import GraphContext
from explorer.queries.browse.call_graph import build_call_graph_view
from explorer.queries.browse.completions import Completions, fetch_completions
from explorer.queries.browse.control_flow import build_cfg_view
from explorer.queries.browse.graph_view import (
    MAX_VIEW_NODES,
    GraphView,
    ViewEdge,
    build_induced_view,
    contract_variable_uses,
)
from explorer.queries.browse.keys import NodeKey
from explorer.queries.browse.neighbors import build_neighborhood_view
from explorer.queries.browse.node_locator import NodeLocator
from explorer.queries.browse.nodes import (
    NodeDescription,
    RelatedNode,
    create_node_selection,
    fetch_node_description,
    find_definition,
    find_node_by_line,
)
from explorer.queries.browse.tile_graph import build_tile_graph_view
from explorer.queries.node_selectors.parser import format_place
from explorer.queries.node_selectors.resolver import SelectedNode, resolve_selector
from explorer.queries.programs.scope import Scope
from explorer.queries.slice.analysis import compute_slice
from explorer.queries.slice.links import SliceEdge
from explorer.source.document import Document
from explorer.source.excerpts import add_source_text

_MAX_SLICE_STEPS = 2000


@dataclass(frozen=True)
class NodeReference:
    """A node that occupies `row_count` rows from `row`, which is None if its unit is not in the document."""

    key: str
    row: int | None
    name: str | None = None
    row_count: int = 1


@dataclass(frozen=True)
class SelectionDetails:
    """The selected node. `names` are its identifiers in the text, and `place` is its PLACE argument for commands.

    `users` may have fewer than `use_count` elements.
    """

    key: str
    row: int | None
    unit_key: str
    place: str
    names: list[str]
    labels: list[str]
    properties: dict[str, Any]
    sources: list[NodeReference]
    users: list[NodeReference]
    use_count: int


@dataclass(frozen=True)
class SliceView:
    """`rows` covers all `node_count` nodes. `steps` has the first `_MAX_SLICE_STEPS`, with their text as `name`."""

    node_count: int
    rows: list[int]
    steps: list[NodeReference]
    graph: GraphView
    notes: list[str] = field(default_factory=list)


def build_query_result_view(graph: GraphContext, element_ids: Sequence[str]) -> GraphView:
    """Return the view of nodes that may belong to any program, or to none."""
    with graph.translate_errors():
        return build_induced_view(graph.database, element_ids)


class ModuleView:
    """Caches the positions of a scope's units and nodes, so reuse one instance for all requests about that scope.

    A method that takes a key raises `QuestionError` if the key is malformed or not in the scope.
    """

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.document = Document(scope)
        self._locator = NodeLocator(scope)

    def find_node(self, row: int, identifier: str | None = None) -> NodeReference | None:
        """Return the definition of `identifier` as it occurs on `row`, or else the row's op; None outside any unit."""
        if not (span := self.document.find_unit_span(row)):
            return None
        unit, offset = span.entry.unit, row - span.rows.start
        if span.orders:
            key = NodeKey(unit.id, span.orders[offset], None)
            if identifier:
                key = find_definition(self._locator, [self._locator.resolve_key(key)], identifier) or key
        else:
            key = find_node_by_line(self._locator, unit.id, (unit.line or 0) + offset, identifier) or span.entry.key
        return self._create_reference(key)

    def resolve_selector(self, selector: str) -> list[NodeReference]:
        """Return the nodes that `selector` matches in this scope. A line number never selects another dump."""
        nodes = resolve_selector(replace(self.scope, is_explicit=True), selector).nodes
        keys = [self._locator.cache_node(self._get_node_key(node), node.element_id) for node in nodes]
        return [self._create_reference(key) for key in keys]

    def fetch_details(self, key_text: str) -> SelectionDetails:
        key = self._parse_key(key_text)
        node, entry = fetch_node_description(self._locator, key), self.document.unit_spans[key.owner].entry
        place = format_place(self.scope.program.name, key.line, node.properties.get("magic"), entry.unit.symbol)
        if key.line and "Value" in node.labels and (name := str(node.properties.get("name"))).startswith("%"):
            place += f":{name}"
        return SelectionDetails(
            key=str(key),
            row=self.document.find_row(key),
            unit_key=str(entry.key),
            place=place,
            names=_list_identifiers(node, entry.unit.symbol),
            labels=node.labels,
            properties=node.properties,
            sources=self._create_references(node.sources),
            users=self._create_references(node.users),
            use_count=node.use_count,
        )

    def compute_slice(
        self, key_text: str, *, forward: bool = False, depth: int | None = None, assume_noalias: bool = False
    ) -> SliceView:
        seed_key = self._parse_key(key_text)
        selection = create_node_selection(self._locator, seed_key, self.document.unit_spans[seed_key.owner].entry.unit)
        slice_selection = partial(compute_slice, selection, forward=forward, depth=depth, assume_noalias=assume_noalias)
        result = slice_selection()
        keys = {(step.owner, step.order): NodeKey(step.owner, step.order, step.line) for step in result.steps}
        if len(result.steps) > MAX_VIEW_NODES:
            graph = GraphView(size_over_limit=f"{len(result.steps):,} nodes")
        else:
            graph = self._build_slice_graph(seed_key, keys, slice_selection(links=True).links or ())
        displayed_steps = result.steps[:_MAX_SLICE_STEPS]
        add_source_text(self.scope, displayed_steps)
        references = [
            self._create_reference(
                keys[step.owner, step.order], "? " * step.possible + (step.text or step.name or "").strip()
            )
            for step in displayed_steps
        ]
        rows = sorted({row for key in keys.values() if (row := self.document.find_row(key)) is not None})
        return SliceView(len(result.steps), rows, references, graph, result.notes)

    def build_neighborhood(self, expanded_keys: Sequence[str]) -> GraphView:
        """Return these nodes with their neighbors. Repeating a key includes more of its neighbors."""
        return build_neighborhood_view(self._locator, [self._parse_key(key_text) for key_text in expanded_keys])

    def build_cfg(self, unit_key: str) -> GraphView:
        return build_cfg_view(self.scope, self._parse_key(unit_key).owner)

    def build_call_graph(self, center_key: str | None = None) -> GraphView:
        """Return the call graph or, with `center_key`, only the callers and callees of that node's unit."""
        entries = {unit_id: span.entry for unit_id, span in self.document.unit_spans.items()}
        return build_call_graph_view(self.scope, entries, self._parse_key(center_key).owner if center_key else None)

    def build_tile_graph(self, unit_key: str, subgraph_index: int | None = None) -> GraphView:
        graph = build_tile_graph_view(self.scope, self._parse_key(unit_key).owner, subgraph_index)
        self._locator.cache_view_nodes(graph)
        return graph

    def fetch_completions(self) -> Completions:
        return fetch_completions(self.scope)

    def _build_slice_graph(
        self, seed_key: NodeKey, keys: Mapping[tuple[int, int], NodeKey], links: Sequence[SliceEdge]
    ) -> GraphView:
        """Return the view of a slice. `keys` has the key of each of its nodes, by owner and order."""
        element_ids = self._locator.find_element_ids(keys.values())
        graph = build_induced_view(self.scope.database, list(element_ids.values()))
        graph = contract_variable_uses(graph, preserved_key=str(seed_key))
        # Only the links have the dependences through calls, aliases, memory states and decisions.
        node_ids, connected = {node.id for node in graph.nodes}, {(edge.source, edge.target) for edge in graph.edges}
        for link in links if not graph.size_over_limit else ():
            source, target = element_ids[keys[link.source]], element_ids[keys[link.target]]
            if link.kind != "value" and (source, target) not in connected and {source, target} <= node_ids:
                graph.edges.append(ViewEdge(source, target, "call" if link.kind == "global" else link.kind))
        return graph

    def _parse_key(self, key_text: str) -> NodeKey:
        return NodeKey.parse_string(self.scope, key_text)

    def _get_node_key(self, node: SelectedNode) -> NodeKey:
        is_unit = "Unit" in node.labels
        return self.document.unit_spans[node.owner].entry.key if is_unit else NodeKey(node.owner, node.order, node.line)

    def _create_reference(self, key: NodeKey, name: str | None = None, row_count: int = 1) -> NodeReference:
        return NodeReference(str(key), self.document.find_row(key), name, row_count)

    def _create_references(self, nodes: list[RelatedNode]) -> list[NodeReference]:
        return [self._create_reference(node.key, node.name, node.line_count) for node in nodes]


def _list_identifiers(node: NodeDescription, unit_symbol: str | None) -> list[str]:
    """Return the names by which the text refers to `node`."""
    if "Unit" in node.labels and unit_symbol:
        return [f"@{unit_symbol}"]
    if "Op" in node.labels:
        return list(node.properties.get("results", []))
    return [name] if (name := node.properties.get("name")) else []
