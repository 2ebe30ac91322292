"""Which ranges of stored text make up a module.

A dump that printed the whole module is used verbatim. Any other module is assembled from its units, each from the dump
that last printed it.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from explorer.queries.node_selectors.resolver import Unit
from explorer.queries.programs.catalog import ModuleInfo
from explorer.queries.programs.scope import Scope


class LineRange(NamedTuple):
    """The lines from `first` to `last`, inclusive, of a stored file."""

    file: str | None
    first: int
    last: int


class Segment(NamedTuple):
    """Text of a unit that is nested `depth` units deep. `lines` is None if the unit's IR has no lines.

    A unit with children has two segments: its first line, and after the children its last line, with `is_closing`.
    """

    unit: Unit
    depth: int
    lines: LineRange | None
    is_closing: bool = False


def get_printed_range(scope: Scope, module: ModuleInfo) -> LineRange | None:
    """Return the lines that print all of `module`, or None if it has to be assembled."""
    if not module.line or not module.end_line or module.partial:
        return None
    # In a split file, include the separator line that precedes every chunk but the first.
    has_separator = len(scope.modules) > 1 and module.index > 0
    return LineRange(module.file, module.line - has_separator, module.end_line)


def assemble_units(
    scope: Scope, roots: Iterable[Unit], units_by_id: Mapping[int, Unit], depth: int = 0
) -> Iterator[Segment]:
    """Yield the segments of `roots` and their descendants, in source order."""
    for unit in roots:
        if unit.line is None:
            yield Segment(unit, depth, None)
            continue
        last_line = unit.end_line or unit.line
        if unit.child_ids and scope.program.pipeline:
            # The children may have changed since this unit was last printed.
            yield Segment(unit, depth, LineRange(unit.file, unit.line, unit.line))
            children = (units_by_id[child_id] for child_id in unit.child_ids)
            yield from assemble_units(scope, children, units_by_id, depth + 1)
            yield Segment(unit, depth, LineRange(unit.file, last_line, last_line), is_closing=True)
        else:
            yield Segment(unit, depth, LineRange(unit.file, unit.line, last_line))
