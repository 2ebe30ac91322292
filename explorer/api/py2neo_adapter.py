"""The database and query results as py2neo objects. py2neo is unmaintained, so only this module imports it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import py2neo

from explorer.queries.cypher.query import load_query
from explorer.server.connection import Connection

INDUCED_SUBGRAPH = load_query(__package__, "induced_subgraph.cypher")


def create_py2neo_graph(connection: Connection) -> py2neo.Graph:
    return py2neo.Graph(connection.uri, auth=(connection.user, connection.password), name=connection.database)


def fetch_induced_subgraph(connection: Connection, results: object) -> py2neo.Subgraph | None:
    """Return the subgraph of every node whose `element_id` occurs in `results`, at any depth."""
    if not (element_ids := list(dict.fromkeys(_collect_element_ids(results)))):
        return None
    return create_py2neo_graph(connection).run(INDUCED_SUBGRAPH.text, nodes=element_ids).to_subgraph()


def _collect_element_ids(value: Any) -> Iterator[str]:
    if isinstance(element_id := getattr(value, "element_id", None), str):
        yield element_id
    elif isinstance(value, Iterable) and not isinstance(value, str | bytes):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _collect_element_ids(item)
    elif is_dataclass(value):
        yield from _collect_element_ids([getattr(value, field.name) for field in fields(value)])
