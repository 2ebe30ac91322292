"""Access to a program's stored source text, and listings for IR that has no line numbers."""

from dataclasses import dataclass
from typing import NamedTuple

import zstandard

from explorer.core.database import Database
from explorer.queries.cypher.query import load_query
from explorer.queries.programs.catalog import ModuleInfo, ProgramInfo

SEGMENTS = load_query(__package__, "segments.cypher")
LISTING = load_query(__package__, "listing.cypher")
LAYOUT = load_query(__package__, "layout.cypher")


@dataclass(frozen=True)
class StoredText:
    """Text exactly as it was loaded, starting at some column of `line`. `surrogateescape` restores invalid bytes."""

    text: str
    encoding: str
    line: int


class _SourceSegment(NamedTuple):
    line: int
    encoding: str
    compressed_text: bytes


def fetch_stored_text(
    database: Database, program: ProgramInfo, file: str, line_range: tuple[int, int] | None = None
) -> StoredText | None:
    """Return all of `file`, or a part that covers the inclusive `line_range`. Return None if no such text is stored."""
    first, last = line_range or (None, None)
    segments = SEGMENTS.fetch_all(
        database, _SourceSegment, program=program.element_id, file=file, first=first, last=last
    )
    if not segments:
        return None
    text = "".join(
        zstandard.decompress(segment.compressed_text).decode(errors="surrogateescape") for segment in segments
    )
    return StoredText(text, segments[0].encoding, segments[0].line)


def fetch_listing(database: Database, element_id: str) -> list[str]:
    """Return indented lines for a node and its descendants, built from their `text` and `loc` properties."""
    return [text for _, text in fetch_ordered_listing(database, element_id)]


def fetch_ordered_listing(database: Database, element_id: str) -> list[tuple[int, str]]:
    """Return the lines of `fetch_listing` as (`order` of the node, line) pairs."""
    rows = LISTING.fetch_all(database, tuple[int, str, str | None, int], node=element_id)
    return [(order, "  " * depth + text + (f"  // {loc}" if loc else "")) for depth, text, loc, order in rows]


def fetch_top_level_unit_ids(database: Database, module: ModuleInfo) -> list[int]:
    """Return the ids of the top-level units of `module` in order."""
    return LAYOUT.fetch_value(database, list[int], module=module.element_id)
