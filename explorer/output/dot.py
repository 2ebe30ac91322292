"""Printing graphs in Graphviz's DOT language."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import graphviz

from explorer.core.streams import write_stdout
from explorer.output.phrases import truncate_line
from explorer.output.tabular import escape_line
from explorer.queries.calls.analysis import CallEdge
from explorer.queries.dependence.results import DependenceStep

_MAX_LABEL_LENGTH = 60
_UNLABELED_EDGE_KINDS = ("value", "operand", "call")
_NODE_ATTRIBUTES = {"shape": "box", "fontname": "monospace"}


def print_dependence_graph(steps: Sequence[DependenceStep], edges: Iterable[tuple[Hashable, Hashable, str]]) -> None:
    """Print `steps` in one cluster for each function. An edge is its two `(owner, order)` keys and its kind."""
    node_ids: dict[Hashable, str] = {(step.owner, step.order): f"n{index}" for index, step in enumerate(steps)}
    steps_by_unit = defaultdict(list)
    for step in steps:
        steps_by_unit[step.owner].append(step)
    digraph = graphviz.Digraph(node_attr=_NODE_ATTRIBUTES)
    for index, unit_steps in enumerate(steps_by_unit.values()):
        cluster = graphviz.Digraph(f"cluster_{index}", graph_attr={"label": _format_label(unit_steps[0].function)})
        for step in unit_steps:
            location = step.line or (step.magic is not None and f"#{step.magic}")
            cluster.node(
                node_ids[step.owner, step.order],
                _format_label(f"{location}: {step.name}" if location else step.name or step.kind, step.loc),
                shape=None if step.kind == "op" else "ellipse",
                style="filled" if step.start else None,
            )
        digraph.subgraph(cluster)
    for source, target, kind in edges:
        _add_edge(digraph, node_ids[source], node_ids[target], kind)
    write_stdout(digraph.source.encode())


def print_call_graph(edges: Sequence[CallEdge]) -> None:
    labels: dict[Hashable, str] = {}
    for edge in edges:
        labels |= {edge.caller_id: edge.caller, edge.callee_id or edge.callee: edge.callee or "(indirect)"}
    node_ids = {key: f"n{index}" for index, key in enumerate(labels)}
    digraph = graphviz.Digraph(node_attr=_NODE_ATTRIBUTES)
    for key, label in labels.items():
        digraph.node(node_ids[key], _format_label(label))
    for edge in edges:
        _add_edge(digraph, node_ids[edge.caller_id], node_ids[edge.callee_id or edge.callee], edge.kind)
    write_stdout(digraph.source.encode())


def _add_edge(digraph: graphviz.Digraph, source: str, target: str, kind: str) -> None:
    if kind in _UNLABELED_EDGE_KINDS:
        digraph.edge(source, target)
    else:
        digraph.edge(source, target, _format_label(kind), style="dashed")


def _format_label(*lines: str | None) -> str:
    """Return a label that displays `lines` literally. Graphviz also expands HTML entities, which `escape` leaves."""
    escaped = (graphviz.escape(escape_line(truncate_line(line, _MAX_LABEL_LENGTH))) for line in lines if line)
    label: str = graphviz.nohtml("\\n".join(escaped).replace("&", "&amp;"))
    return label
