"""Serialization of responses to JSON that JavaScript parses without loss of precision."""

from collections.abc import Mapping
from typing import Any

import msgspec

from explorer.core.ids import get_program_id
from explorer.core.serialization import to_json_value
from explorer.output.query_results import summarize_node
from explorer.queries.adhoc.results import Edge, Node, Path
from explorer.queries.browse.keys import NodeKey

_JAVASCRIPT_SAFE_INTEGERS = range(1 - 2**53, 2**53)


def encode_response(body: Any) -> bytes:
    """Encode `body` as JSON. An integer that a JavaScript number cannot represent exactly becomes a string."""
    return msgspec.json.encode(_stringify_unsafe_integers(to_json_value(body)))


def serialize_query_value(value: Any, element_ids: dict[str, None]) -> Any:
    """Convert a value that a Cypher query returned, tagging each object with its `kind`.

    The element id of each node, and of each end of an edge, is added to the ordered set `element_ids`.
    """
    if isinstance(value, Node):
        element_ids[value.element_id] = None
        return _serialize_node(value)
    if isinstance(value, Edge):
        element_ids |= dict.fromkeys([value.source, value.target])
        return {"kind": "edge", "type": value.type, "properties": value.properties}
    if isinstance(value, Path):
        return {"kind": "path", "nodes": serialize_query_value(value.nodes, element_ids)}
    if isinstance(value, Mapping):
        entries = [[key, serialize_query_value(item, element_ids)] for key, item in value.items()]
        return {"kind": "map", "entries": entries}
    return [serialize_query_value(item, element_ids) for item in value] if isinstance(value, list) else value


def _serialize_node(node: Node) -> dict[str, Any]:
    owner = node.get("owner")
    is_in_unit = node.program is not None and type(owner) is int
    return {
        "kind": "node",
        "key": str(NodeKey(owner, node.get("order"), node.get("line"))) if is_in_unit else None,
        "program_id": get_program_id(owner) if is_in_unit else None,
        "place": node.place,
        "text": summarize_node(node),
        "first_module": node.first,
        "last_module": node.last,
    }


def _stringify_unsafe_integers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _stringify_unsafe_integers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_stringify_unsafe_integers(item) for item in value]
    return str(value) if type(value) is int and value not in _JAVASCRIPT_SAFE_INTEGERS else value
