"""Formatting rows as a table, as JSON or as CSV."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any

from explorer.core.serialization import to_json_value
from explorer.core.streams import CONTROL_CHARACTER, escape_control_characters, write_stdout

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r", "\n")


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


class GraphFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    DOT = "dot"


class TableText(str):
    """A formatted table, whose line breaks are layout and do not come from an input file."""


def print_rows(rows: Iterable[Any], output_format: str, columns: Sequence[str] | None = None) -> None:
    """Print `format_rows`. A table uses the terminal's encoding, and the other formats use UTF-8."""
    text = format_rows(rows, output_format, columns)
    write_stdout(text if output_format == Format.TABLE else text.encode())


def format_rows(rows: Iterable[Any], output_format: str, columns: Sequence[str] | None = None) -> str:
    """Format dataclasses or dictionaries. `columns` restricts a table and CSV; JSON always has every field."""
    records = [to_json_value(row) for row in rows]
    if output_format == Format.JSON:
        import msgspec

        text = msgspec.json.format(msgspec.json.encode(records), indent=2).decode() + "\n"
        # JSON allows some control characters unescaped, and a terminal would interpret them.
        return CONTROL_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    if not (columns := columns or list(dict.fromkeys(column for record in records for column in record))):
        return ""
    values = [[record.get(column) for column in columns] for record in records]
    if output_format == Format.CSV:
        buffer = io.StringIO()
        csv.writer(buffer, lineterminator="\n").writerows(map(_format_csv_cell, row) for row in [columns, *values])
        return buffer.getvalue()
    return format_table(columns, values) + "\n"


def format_table(
    columns: Sequence[str], rows: Sequence[Sequence[Any]], numeric_columns: Sequence[str] = ()
) -> TableText:
    """Align `rows` without wrapping or truncating, so that grep works. Numbers and `numeric_columns` align right."""
    from tabulate import tabulate

    alignments = [
        "right" if column in numeric_columns or all(_is_number_or_null(row[index]) for row in rows) else "left"
        for index, column in enumerate(columns)
    ]
    text = tabulate(
        [[escape_line(format_cell(value)) for value in row] for row in rows],
        headers=[escape_line(column) for column in columns],
        disable_numparse=True,
        colalign=alignments if rows else None,
    )
    return TableText("\n".join(line.rstrip() for line in text.split("\n")))


def format_compact_table(rows: Sequence[Mapping[str, Any]]) -> TableText:
    """Format one or more rows as a table, omitting the columns that are empty in all of them."""
    columns = [column for column in rows[0] if has_content(row[column] for row in rows)]
    return format_table(columns, [[row[column] for column in columns] for row in rows])


def has_content(cells: Iterable[object]) -> bool:
    return any(cell not in (None, "") for cell in cells)


def escape_line(text: str) -> str:
    """Return `text` as one printable line."""
    return escape_control_characters(text).replace("\n", "\\n").replace("\t", " ")


def format_cell(value: Any) -> str:
    """Format a JSON value as Cypher prints it, except that a top-level null is empty."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(map(_format_element, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_format_element(item)}" for key, item in value.items()) + "}"
    return str(value)


def _format_element(value: Any) -> str:
    return "null" if value is None else format_cell(value)


def _is_number_or_null(value: Any) -> bool:
    return value is None or type(value) in (int, float)


def _format_csv_cell(value: Any) -> str:
    """Prefix text that a spreadsheet would evaluate as a formula with an apostrophe."""
    text = escape_control_characters(format_cell(value))
    return f"'{text}" if isinstance(value, str) and value.startswith(_FORMULA_PREFIXES) else text
