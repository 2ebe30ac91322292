"""Printing loops and calls for a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from explorer.output.phrases import MAX_LISTED_NAMES, format_names
from explorer.output.source_lines import print_lines
from explorer.output.tabular import format_compact_table

if TYPE_CHECKING:
    from explorer.queries.calls.analysis import CallEdge
    from explorer.queries.loops.analysis import Loops
    from explorer.queries.loops.cycles import CycleOp


def print_loops(loops: "Loops") -> None:
    structured_rows = [
        {
            "function": loop.function,
            "line": loop.line,
            "loop": "· " * (loop.depth - 1) + " ".join(filter(None, [loop.name, loop.variable])),
            "kind": loop.kind,
            "depth": loop.depth,
            "trips": "?" if loop.trip_count is None else loop.trip_count,
            "carried": loop.carried,
            "source": loop.loc,
        }
        for loop in loops.structured
    ]
    control_flow_rows = [
        {
            "function": loop.function,
            "line": loop.line,
            "header": "· " * (loop.depth - 1) + ", ".join(loop.headers) + " (irreducible)" * loop.irreducible,
            "depth": loop.depth,
            "blocks": format_names(loop.blocks, " "),
        }
        for loop in loops.control_flow
    ]
    recursion_rows = [
        {"line": cycle.line, "functions": format_names(cycle.members), "for example": _format_cycle(cycle.witness)}
        for cycle in loops.recursion
    ]
    cycle_rows = [
        {
            "function": cycle.function,
            "ops": len(cycle.members),
            "for example": _format_cycle([_format_op(op) for op in cycle.witness]),
        }
        for cycle in loops.dependence_cycles
    ]
    sections: dict[str, Sequence[dict[str, Any]]] = {
        "Structured loops": structured_rows,
        "Control-flow loops": control_flow_rows,
        "Recursion": recursion_rows,
        "Dependence cycles (values that depend on themselves, with no loop to carry them)": cycle_rows,
    }
    lines = [line for title, rows in sections.items() if rows for line in ("", title, format_compact_table(rows))]
    print_lines(lines[1:] or ["No loops, no recursion and no dependence cycles."])


def print_calls(edges: Sequence["CallEdge"]) -> None:
    rows = [
        {
            "caller": edge.caller,
            "callee": edge.callee or "?",
            "kind": edge.kind if edge.kind != "call" else None,
            "count": edge.count,
            "lines": format_names([str(line) for line in edge.lines], max_count=5) or None,
        }
        for edge in edges
    ]
    print_lines([format_compact_table(rows)] if rows else [])


def _format_cycle(steps: list[str]) -> str:
    omitted = [f"({len(steps) - MAX_LISTED_NAMES:,} more)"] if len(steps) > MAX_LISTED_NAMES else []
    return " -> ".join([*steps[:MAX_LISTED_NAMES], *omitted, steps[0]])


def _format_op(op: "CycleOp") -> str:
    return f"{op.name} (line {op.line})" if op.line else f"{op.name} #{op.magic}"
