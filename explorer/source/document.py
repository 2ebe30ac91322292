"""A scope's text as numbered rows, any range of which can be fetched separately."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from explorer.queries.browse.keys import NodeKey
from explorer.queries.browse.outline import (
    ModuleOutline,
    OutlineEntry,
    fetch_enclosing_statements,
    fetch_module_outlines,
)
from explorer.queries.programs.scope import Scope
from explorer.queries.source.text import fetch_ordered_listing
from explorer.source.assembly import LineRange, assemble_units, get_printed_range
from explorer.source.lines import fetch_lines

_SEARCH_BATCH_ROWS = 20_000


class DocumentRow(NamedTuple):
    """`line` is None in a listing of IR that has no lines."""

    line: int | None
    text: str


class _RowRange(NamedTuple):
    """`row_count` rows from `first_row`: lines of a stored file from `first_line`, or else a `listing`."""

    first_row: int
    row_count: int
    file: str | None = None
    first_line: int = 0
    listing: tuple[str, ...] = ()


@dataclass(frozen=True)
class UnitSpan:
    """The `rows` of a unit that is nested `depth` units deep. In a listing, `orders` has the node of each row."""

    entry: OutlineEntry
    module: int
    depth: int
    rows: range
    orders: tuple[int, ...] = ()


class Document:
    """Maps between rows, which count from 0 across all modules in the scope, and stored lines and nodes."""

    def __init__(self, scope: Scope) -> None:
        self.row_count = 0
        self.unit_spans: dict[int, UnitSpan] = {}
        self._scope = scope
        self._row_ranges: list[_RowRange] = []
        self._listing_rows: dict[int, dict[int, int]] = {}
        for outline in fetch_module_outlines(scope):
            if printed_range := get_printed_range(scope, outline.module):
                self._add_printed_spans(outline, outline.entries, 0, self.row_count - printed_range.first)
                self._append_lines(printed_range)
            else:
                self._assemble_module(outline)

    def fetch_rows(self, start: int, stop: int) -> list[DocumentRow]:
        rows: list[DocumentRow] = []
        first_index = max(bisect_right(self._row_ranges, start, key=attrgetter("first_row")) - 1, 0)
        for first_row, row_count, file, first_line, listing in self._row_ranges[first_index:]:
            if first_row >= stop:
                break
            low, high = max(start - first_row, 0), min(stop - first_row, row_count)
            if listing:
                rows += [DocumentRow(None, text) for text in listing[low:high]]
            elif low < high:
                lines = fetch_lines(self._scope, file, first_line + low, first_line + high - 1)
                rows += [DocumentRow(line.line, line.text) for line in lines]
                rows += [DocumentRow(None, "")] * (high - low - len(lines))
        return rows

    def search_text(self, text: str, current_row: int, *, backward: bool = False) -> int | None:
        """Return the next row after `current_row` that contains `text`, ignoring case and wrapping around."""
        needle, current_row = text.casefold(), min(max(current_row, 0), self.row_count)
        if backward:
            intervals, step = [(0, current_row), (current_row, self.row_count)], -1
        else:
            intervals, step = [(current_row + 1, self.row_count), (0, min(current_row + 1, self.row_count))], 1
        for low, high in intervals:
            for start in range(low, high, _SEARCH_BATCH_ROWS)[::step]:
                rows = self.fetch_rows(start, min(start + _SEARCH_BATCH_ROWS, high))
                for index, row in list(enumerate(rows, start))[::step]:
                    if needle in row.text.casefold():
                        return index
        return None

    def find_row(self, key: NodeKey) -> int | None:
        """Return the row that displays the node, or None if its unit is not in the document."""
        if not (span := self.unit_spans.get(key.owner)):
            return None
        if span.orders:
            rows = self._fetch_listing_rows(key.owner)
            # A tensor is displayed on the row of its producer, which precedes it in `order`.
            return next((rows[order] for order in range(key.order, -1, -1) if order in rows), span.rows.start)
        first_line = span.entry.unit.line or 0
        return span.rows.start + (key.line or first_line) - first_line

    def find_unit_span(self, row: int) -> UnitSpan | None:
        """Return the innermost unit that contains `row`."""
        spans = (span for span in self.unit_spans.values() if row in span.rows)
        return max(spans, key=attrgetter("depth", "rows.start"), default=None)

    def _fetch_listing_rows(self, unit_id: int) -> dict[int, int]:
        """Return the row of each node of a listed unit, by `order`."""
        if unit_id not in self._listing_rows:
            span = self.unit_spans[unit_id]
            rows = dict(zip(span.orders, span.rows, strict=True))
            inline_rows = {
                order: rows[host]
                for order, host in fetch_enclosing_statements(self._scope, unit_id).items()
                if host in rows
            }
            self._listing_rows[unit_id] = rows | inline_rows
        return self._listing_rows[unit_id]

    def _add_printed_spans(
        self, outline: ModuleOutline, entries: list[OutlineEntry], depth: int, row_offset: int
    ) -> None:
        for entry in entries:
            unit = entry.unit
            # An unchanged unit stores the lines of the dump that first printed it, so look up this dump's line.
            if (line := outline.printed_lines.get(unit.id, unit.line)) and unit.line:
                is_container = entry.children and self._scope.program.pipeline
                row_count = 1 if is_container else (unit.end_line or unit.line) - unit.line + 1
                rows = range(line + row_offset, line + row_offset + row_count)
                self.unit_spans[unit.id] = UnitSpan(entry, outline.module.index, depth, rows)
            self._add_printed_spans(outline, entry.children, depth + 1, row_offset)

    def _assemble_module(self, outline: ModuleOutline) -> None:
        entries = {entry.unit.id: entry for entry in _walk_entries(outline.entries)}
        units = {unit_id: entry.unit for unit_id, entry in entries.items()}
        for segment in assemble_units(self._scope, (entry.unit for entry in outline.entries), units):
            first_row, orders = self.row_count, tuple[int, ...]()
            if segment.lines:
                self._append_lines(segment.lines)
            else:
                listing = fetch_ordered_listing(self._scope.database, segment.unit.element_id) or [(0, "")]
                orders, texts = zip(*listing, strict=True)
                self._row_ranges.append(_RowRange(first_row, len(texts), listing=texts))
                self.row_count += len(texts)
            if not segment.is_closing:
                entry, rows = entries[segment.unit.id], range(first_row, self.row_count)
                self.unit_spans[segment.unit.id] = UnitSpan(entry, outline.module.index, segment.depth, rows, orders)

    def _append_lines(self, lines: LineRange) -> None:
        row_range = _RowRange(self.row_count, lines.last - lines.first + 1, lines.file, lines.first)
        self.row_count += row_range.row_count
        previous = self._row_ranges[-1] if self._row_ranges else None
        if previous and previous.file == lines.file and previous.first_line + previous.row_count == lines.first:
            row_range = self._row_ranges.pop()._replace(row_count=previous.row_count + row_range.row_count)
        self._row_ranges.append(row_range)


def _walk_entries(entries: Iterable[OutlineEntry]) -> Iterator[OutlineEntry]:
    for entry in entries:
        yield entry
        yield from _walk_entries(entry.children)
