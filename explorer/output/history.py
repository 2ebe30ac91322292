"""Printing a history for a terminal."""

from typing import TYPE_CHECKING

from explorer.output.phrases import format_names
from explorer.output.source_lines import print_lines
from explorer.output.tabular import format_compact_table

if TYPE_CHECKING:
    from explorer.queries.history.analysis import History, PassChange


def print_history(history: "History") -> None:
    first_added, finally_removed = history.first_added, history.finally_removed
    if first_added is None:
        print_lines(["First added by:     no pass. Nothing matches in any dump.", "Finally removed by: no pass."])
        return
    has_many_files = len({change.file for change in history.changes}) > 1
    side_note = ""
    if (earliest := history.changes[0]) is not first_added:
        side_note = f"; earlier in a side compilation, {_format_dump(earliest, has_many_files)}"
    if finally_removed:
        removal = _format_pass(finally_removed, has_many_files)
    else:
        final_count = next(change.count for change in reversed(history.changes) if change.side == first_added.side)
        removal = f"no pass. The last dump still has {final_count:,}."
    rows = [
        {
            "module": change.module,
            "pass": (change.pass_ or "-") + (f" or {change.also}" if change.also else ""),
            "added": change.added or None,
            "removed": change.removed or None,
            "count": change.count,
            "side": change.side,
            "file" if has_many_files else "line": change.file if has_many_files else change.line,
            "in": format_names(change.functions, max_count=2) or None,
            "note": change.note,
        }
        for change in history.changes
    ]
    addition = _format_pass(first_added, has_many_files, side_note)
    print_lines([f"First added by:     {addition}", f"Finally removed by: {removal}", "", format_compact_table(rows)])


def _format_pass(change: "PassChange", has_many_files: bool, side_note: str = "") -> str:
    dump = _format_dump(change, has_many_files) + (", in a side compilation" if change.side else "") + side_note
    if change.pass_ is None:
        return f"no pass that the log shows: {change.note} ({dump})"
    return f"{change.pass_} ({dump})" + (f", or {change.also}: {change.note}" if change.also else "")


def _format_dump(change: "PassChange", has_many_files: bool) -> str:
    location = change.file if has_many_files or change.line is None else f"line {change.line}"
    return ", ".join(filter(None, [f"module {change.module}", location]))
