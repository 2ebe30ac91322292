"""Fetching numbered lines of stored text."""

from dataclasses import dataclass

from explorer.core.files import normalize_text
from explorer.queries.programs.scope import Scope
from explorer.queries.source.text import fetch_stored_text


@dataclass(frozen=True)
class Line:
    """One line of source. `line` is None in a listing of IR that has no lines. `marked` lines match the selector."""

    file: str | None
    line: int | None
    text: str
    marked: bool = False


def fetch_lines(scope: Scope, file: str | None, first_line: int, last_line: int) -> list[Line]:
    """Return the lines from `first_line` to `last_line`, inclusive, that exist in `file`."""
    stored = fetch_stored_text(scope.database, scope.program, file or "", (first_line, last_line))
    if stored is None:
        return []
    texts = normalize_text(stored.text).removesuffix("\n").split("\n")
    start = max(first_line, stored.line)
    selected = texts[start - stored.line : last_line - stored.line + 1]
    return [Line(file, number, text) for number, text in enumerate(selected, start)]
