"""The graph view of a scope's call graph."""

from collections.abc import Mapping

from explorer.queries.browse.graph_view import GraphView, ViewEdge, ViewNode, create_bounded_view
from explorer.queries.browse.outline import OutlineEntry
from explorer.queries.calls.analysis import fetch_call_edges
from explorer.queries.programs.scope import Scope


def build_call_graph_view(
    scope: Scope, entries: Mapping[int, OutlineEntry], center_unit_id: int | None = None
) -> GraphView:
    """Return every defined function and every callee or, with `center_unit_id`, that unit's callers and callees.

    `entries` has the outline entry of each unit in `scope`, by id.
    """
    calls = [
        call
        for call in fetch_call_edges(scope)
        if center_unit_id is None or center_unit_id in (call.caller_id, call.callee_id)
    ]
    connected_ids = {center_unit_id, *(unit_id for call in calls for unit_id in (call.caller_id, call.callee_id))}
    nodes = {
        str(unit_id): _create_unit_node(entry, scope.program.id)
        for unit_id, entry in entries.items()
        if unit_id in connected_ids or (center_unit_id is None and _is_function_definition(entry))
    }
    edges = []
    for call in calls:
        target = str(call.callee_id or f"{call.kind} {call.callee or call.caller_id}")
        if target not in nodes:
            title = f"@{call.callee}" if call.callee else "?"
            nodes[target] = ViewNode(target, None, None, "unknown", title, [call.kind])
        label = f"{call.count:,} times" if call.count > 1 else None
        edges.append(ViewEdge(str(call.caller_id), target, "call" if call.kind == "call" else "reference", label))
    return create_bounded_view(list(nodes.values()), edges, [], "functions")


def _is_function_definition(entry: OutlineEntry) -> bool:
    return entry.unit.is_function and not entry.is_declaration


def _create_unit_node(entry: OutlineEntry, program_id: int) -> ViewNode:
    unit = entry.unit
    if _is_function_definition(entry):
        kind, subtitle = "function", f"{entry.op_count:,} ops"
    else:
        kind, subtitle = "op", "declaration" if entry.is_declaration else unit.op
    title = f"@{unit.symbol}" if unit.symbol else unit.op
    return ViewNode(str(unit.id), str(entry.key), program_id, kind, title, [subtitle], unit.line)
