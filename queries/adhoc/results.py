"""A query's result as plain Python values, in which each node is annotated with its program and its `PLACE`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

import neo4j.graph

from explorer.core.database import Database
from explorer.core.ids import get_program_id
from explorer.queries.adhoc.executor import RawResult
from explorer.queries.cypher.query import load_query
from explorer.queries.node_selectors.parser import format_place
from explorer.queries.programs.catalog import fetch_programs

OWNERS = load_query(__package__, "owners.cypher")

ResultRow = dict[str, Any]


@dataclass(frozen=True)
class Node:
    """A graph node. `node["name"]` reads a property. This version of it is in the modules `first` to `last`."""

    element_id: str
    labels: tuple[str, ...]
    properties: Mapping[str, Any]
    program: str | None
    place: str | None
    function: str | None = None
    file: str | None = None
    first: int | None = None
    last: int | None = None

    def __getitem__(self, name: str) -> Any:
        return self.properties[name]

    def get(self, name: str, default: Any = None) -> Any:
        """Return the property `name`, or `default` if the node does not have it."""
        return self.properties.get(name, default)


@dataclass(frozen=True)
class Edge:
    """A graph edge. `source` and `target` are element ids."""

    type: str
    source: str
    target: str
    properties: Mapping[str, Any]


@dataclass(frozen=True)
class Path:
    """A graph path. `edges[i]` joins `nodes[i]` and `nodes[i + 1]`, in either direction."""

    nodes: list[Node]
    edges: list[Edge]


@dataclass(frozen=True)
class Answer(Sequence[ResultRow]):
    """A query's rows, each keyed by column name.

    `warnings` name labels and properties that do not occur in the database. `plan` is set for EXPLAIN and PROFILE.
    """

    columns: list[str]
    rows: list[ResultRow]
    warnings: list[str]
    plan: str | None = None

    @overload
    def __getitem__(self, index: int) -> ResultRow: ...
    @overload
    def __getitem__(self, index: slice) -> list[ResultRow]: ...
    def __getitem__(self, index: int | slice) -> ResultRow | list[ResultRow]:
        return self.rows[index]

    def __len__(self) -> int:
        return len(self.rows)


class _NodeLocation(NamedTuple):
    """The last four fields of a `Node`."""

    function: str | None = None
    file: str | None = None
    first: int | None = None
    last: int | None = None


def convert_result(database: Database, raw_result: RawResult) -> Answer:
    """Return `raw_result` with `Node`, `Edge` and `Path` values instead of the driver's, at any depth."""
    raw_nodes = {node.element_id: node for record in raw_result.records for node in _iterate_nodes(record.values())}
    nodes = _convert_nodes(database, raw_nodes)

    def convert_value(value: Any) -> Any:
        if isinstance(value, neo4j.graph.Node):
            return nodes[value.element_id]
        if isinstance(value, neo4j.graph.Relationship):
            source, target = (node.element_id if node is not None else "" for node in value.nodes)
            return Edge(value.type, source, target, dict(value))
        if isinstance(value, neo4j.graph.Path):
            return Path(convert_value(list(value.nodes)), convert_value(list(value.relationships)))
        if isinstance(value, dict):
            return {key: convert_value(item) for key, item in value.items()}
        return [convert_value(item) for item in value] if isinstance(value, list) else value

    rows = [dict(zip(raw_result.columns, map(convert_value, record), strict=True)) for record in raw_result.records]
    return Answer(raw_result.columns, rows, raw_result.warnings, raw_result.plan)


def _iterate_nodes(value: Any) -> Iterator[neo4j.graph.Node]:
    if isinstance(value, neo4j.graph.Node):
        yield value
    elif isinstance(value, neo4j.graph.Path):
        yield from value.nodes
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iterate_nodes(item)


def _convert_nodes(database: Database, raw_nodes: Mapping[str, neo4j.graph.Node]) -> dict[str, Node]:
    """Return a `Node` for each element id of `raw_nodes`.

    A shared database may hold other applications' nodes, so no property is assumed to have the schema's type.
    """
    if not raw_nodes:
        return {}
    owners = list({owner for node in raw_nodes.values() if type(owner := node.get("owner")) is int})
    module_ids = [element_id for element_id, node in raw_nodes.items() if "Module" in node.labels]
    unit_rows, module_rows = OWNERS.fetch_one(
        database, tuple[list[list[Any]], list[tuple[str, int]]], owners=owners, modules=module_ids
    )
    unit_locations = {unit_id: _NodeLocation(*columns) for unit_id, *columns in unit_rows}
    module_program_ids = dict(module_rows)
    program_ids = {*map(get_program_id, unit_locations), *module_program_ids.values()}
    program_names = {program.id: program.name for program in fetch_programs(database, list(program_ids))}
    nodes = {}
    for element_id, node in raw_nodes.items():
        properties, labels = dict(node.items()), tuple(sorted(node.labels))
        if type(owner := properties.get("owner")) is int and owner in unit_locations:
            program_name = program_names.get(get_program_id(owner))
            location = unit_locations[owner]
        elif element_id in module_program_ids:
            program_name = program_names.get(module_program_ids[element_id])
            location = _NodeLocation(None, node.get("file"), node.get("index"), node.get("index"))
        else:
            program_name = node.get("name") if {"Explorer", "Program"} <= node.labels else None
            location = _NodeLocation()
        place = program_name and format_place(program_name, node.get("line"), node.get("magic"), location.function)
        nodes[element_id] = Node(element_id, labels, properties, program_name, place, *location)
    return nodes
