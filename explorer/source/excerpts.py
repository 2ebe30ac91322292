"""The source lines of whole modules, of selected nodes, and of the steps of a slice or path."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from explorer.core.files import normalize_text
from explorer.loader.readers.registry import get_reader
from explorer.queries.dependence.results import DependenceStep
from explorer.queries.node_selectors.resolver import NodeSelection, fetch_units
from explorer.queries.programs.scope import Scope
from explorer.queries.source.text import fetch_listing, fetch_stored_text, fetch_top_level_unit_ids
from explorer.source.assembly import Segment, assemble_units, get_printed_range
from explorer.source.lines import Line, fetch_lines

_MAX_SIGNATURE_LENGTH = 2000


def add_source_text(scope: Scope, steps: Sequence[DependenceStep]) -> None:
    """Set the `text` of each step that has a line to that source line, without its location."""
    strip_locations = get_reader(scope.program.ir).strip_locations
    steps_by_range: defaultdict[tuple[str, int], list[DependenceStep]] = defaultdict(list)
    for (file, owner), group in groupby(steps, attrgetter("file", "owner")):
        if file is not None:
            # The units of a pipeline may be far apart in the log, so each is fetched separately.
            steps_by_range[file, owner if scope.program.pipeline else 0] += [step for step in group if step.line]
    for (file, _), range_steps in steps_by_range.items():
        numbers = [step.line or 0 for step in range_steps]
        if numbers and (stored := fetch_stored_text(scope.database, scope.program, file, (min(numbers), max(numbers)))):
            texts, has_locations = normalize_text(stored.text).split("\n"), " loc(" in stored.text
            for step, number in zip(range_steps, numbers, strict=True):
                text = texts[number - stored.line]
                # A signature with thousands of arguments says little about one of them.
                if step.kind == "op" or len(text) <= _MAX_SIGNATURE_LENGTH:
                    step.text = strip_locations(text) if has_locations and " loc(" in text else text


def fetch_module_lines(scope: Scope) -> list[Line]:
    """Return the full text of every module in `scope`."""
    lines: list[Line] = []
    for module in scope.modules:
        if printed_range := get_printed_range(scope, module):
            lines += fetch_lines(scope, *printed_range)
        else:
            root_ids = fetch_top_level_unit_ids(scope.database, module)
            units = {unit.id: unit for unit in fetch_units(scope.with_module(module))}
            lines += _fetch_segment_lines(scope, assemble_units(scope, map(units.__getitem__, root_ids), units))
    return lines


def fetch_excerpt(selection: NodeSelection, context_line_count: int) -> list[Line]:
    """Return the text of a selected unit, or the selected nodes' lines with context, marked."""
    scope, selector, first_node = selection.scope, selection.selector, selection.nodes[0]
    if "Unit" in first_node.labels and selector.line is None and selector.loc is None:
        unit = selection.units[first_node.owner]
        units = {other.id: other for other in fetch_units(scope)} if unit.child_ids else {}
        return list(_fetch_segment_lines(scope, assemble_units(scope, [unit], units)))
    if first_node.line is None:
        return [line for node in selection.nodes for line in _fetch_listing_lines(scope, node.element_id)]
    lines: dict[tuple[str | None, int], Line] = {}
    marked = {(selection.units[node.owner].file, node.line) for node in selection.nodes}
    for node in selection.nodes:
        if node.line is not None:
            unit = selection.units[node.owner]
            start = max(node.line - context_line_count, unit.line or 1)
            end = min((node.end_line or node.line) + context_line_count, unit.end_line or node.line)
            for number, line in enumerate(fetch_lines(scope, unit.file, start, end), start):
                lines[line.file, number] = Line(line.file, number, line.text, (line.file, number) in marked)
    return list(lines.values())


def _fetch_segment_lines(scope: Scope, segments: Iterable[Segment]) -> Iterator[Line]:
    for segment in segments:
        if segment.lines:
            yield from fetch_lines(scope, *segment.lines)
        else:
            yield from _fetch_listing_lines(scope, segment.unit.element_id)


def _fetch_listing_lines(scope: Scope, element_id: str) -> list[Line]:
    return [Line(None, None, text) for text in fetch_listing(scope.database, element_id)]
