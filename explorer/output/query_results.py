"""Printing the result of a user's query, with nodes shown as places."""

from collections.abc import Callable
from typing import Any

from explorer.output.phrases import truncate_line
from explorer.output.tabular import Format, print_rows
from explorer.queries.adhoc.results import Answer, Edge, Node, Path

_MAX_SUMMARY_LENGTH = 100
_CONTAINER_LABELS = ("Program", "Module", "Function", "Block", "Source")

_GraphValue = Node | Edge | Path


def print_query_result(result: Answer, output_format: Format) -> None:
    converters = {Format.JSON: _to_json_object, Format.CSV: _format_place, Format.TABLE: _format_place_and_summary}
    rows = [_convert_graph_values(row, converters[output_format]) for row in result]
    print_rows(rows, output_format, result.columns)


def summarize_node(node: Node) -> str:
    """Return a short description of `node`: its kind and name, or its text."""
    label = next((label for label in _CONTAINER_LABELS if label in node.labels), None)
    if label == "Function":
        text = f"@{node.get('name')}"
    elif label:
        details = [node.get("name") if label == "Block" else node.get("index"), node.get("pass")]
        text = " ".join([label.lower(), *(str(detail) for detail in details if detail is not None)])
    else:
        text = str(node.get("text") or " : ".join(str(node[key]) for key in ("name", "type") if node.get(key)))
    return truncate_line(text, _MAX_SUMMARY_LENGTH)


def _convert_graph_values(value: Any, convert: Callable[[_GraphValue], object]) -> Any:
    if isinstance(value, _GraphValue):
        return convert(value)
    if isinstance(value, dict):
        return {key: _convert_graph_values(item, convert) for key, item in value.items()}
    if isinstance(value, list):
        # Summaries would make a list of nodes unreadable.
        convert_item = _format_place if convert is _format_place_and_summary else convert
        return [_convert_graph_values(item, convert_item) for item in value]
    return value


def _to_json_object(value: _GraphValue) -> object:
    if isinstance(value, Path):
        return {"nodes": list(map(_to_json_object, value.nodes)), "edges": list(map(_to_json_object, value.edges))}
    if isinstance(value, Edge):
        return {"type": value.type, **value.properties}
    identity = {"place": value.place, "labels": value.labels, "program": value.program, "function": value.function}
    return identity | dict(sorted(value.properties.items()))


def _format_place(value: _GraphValue) -> str:
    if isinstance(value, Edge):
        properties = " ".join(f"{key}={item}" for key, item in sorted(value.properties.items()))
        return f"{value.type} {properties}".rstrip()
    if isinstance(value, Node):
        return value.place or f"({':'.join(value.labels)})"
    steps = [_format_place(value.nodes[0])]
    for edge, node in zip(value.edges, value.nodes[1:], strict=True):
        steps += ["->" if edge.target == node.element_id else "<-", _format_place(node)]
    return " ".join(steps)


def _format_place_and_summary(value: _GraphValue) -> str:
    if not isinstance(value, Node):
        return _format_place(value)
    return f"{_format_place(value)}  {summarize_node(value)}".rstrip()
