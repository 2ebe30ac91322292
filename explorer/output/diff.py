"""Printing a diff for a terminal, and flattening it to rows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from explorer.core.serialization import to_json_value
from explorer.output.phrases import format_count
from explorer.output.source_lines import print_lines
from explorer.output.tabular import format_cell, format_table

if TYPE_CHECKING:
    from explorer.queries.diff.analysis import Diff, OpChange

_CHANGE_MARKERS = {"added": "+", "removed": "-", "moved": ">"}


def flatten_diff(diff: "Diff") -> Iterator[dict[str, Any]]:
    """Yield rows whose `kind` is "function", "op", "count" or "attribute"."""
    for unit in diff.units:
        yield {"kind": "function", "change": unit.change, "function": unit.name, "name": unit.op, "line": unit.line}
        yield from ({"kind": "op"} | to_json_value(op) for op in unit.ops)
    yield from ({"kind": "count", "change": "changed"} | to_json_value(count) for count in diff.counts)
    yield from ({"kind": "attribute", "change": "changed"} | to_json_value(attribute) for attribute in diff.attributes)


def print_diff(diff: "Diff", *, with_ops: bool) -> None:
    if not diff:
        print_lines(["No differences."])
        return
    lines = []
    for unit in diff.units:
        op_count = f": {format_count(len(unit.ops), 'op')}" if unit.ops else ""
        title = unit.name.strip("()") if unit.name.startswith("(") else f"{unit.op} @{unit.name}"
        lines.append(f"{unit.change.capitalize()} {title}{op_count}")
        if with_ops and unit.ops:
            width = len(str(max(max(op.line or 0, op.before_line or 0) for op in unit.ops) or ""))
            lines += [*(line for op in unit.ops for line in _format_op_change(op, width)), ""]
    for attribute in diff.attributes:
        before, after = (format_cell(value) or "(none)" for value in (attribute.before, attribute.after))
        lines.append(f"Module attribute {attribute.name}: {before} -> {after}")
    if diff.counts:
        rows = [[count.name, count.before, count.after, count.after - count.before] for count in diff.counts]
        lines += [*([""] if lines and lines[-1] else []), format_table(["op", "before", "after", "change"], rows)]
    print_lines(lines if lines[-1] else lines[:-1])


def _format_op_change(op: "OpChange", number_width: int) -> Iterator[str]:
    if op.change == "changed":
        comment = "  // its operands differ" if op.before == op.after else ""
        yield f"  - {op.before_line or '':>{number_width}}  {op.before}"
        yield f"  + {op.line or '':>{number_width}}  {op.after}{comment}"
        return
    comment = ""
    if op.change == "moved":
        comment = "  // moved" + (f" from line {op.before_line}" if op.before_line else "")
    yield f"  {_CHANGE_MARKERS[op.change]} {op.line or '':>{number_width}}  {op.after or op.before}{comment}"
