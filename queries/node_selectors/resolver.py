"""Resolution of a node selector to the nodes that it matches."""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from heapq import nsmallest
from typing import Any, NamedTuple

import msgspec

from explorer.core.errors import QuestionError
from explorer.queries.cypher.query import load_query
from explorer.queries.node_selectors.parser import PLACE_SYNTAX, NodeSelector, format_place, parse_selector
from explorer.queries.programs.catalog import fetch_modules
from explorer.queries.programs.scope import Scope

UNITS = load_query(__package__, "units.cypher")
NODES = load_query(__package__, "nodes.cypher")
DUMPS = load_query(__package__, "dumps.cypher")
SUGGESTIONS = load_query(__package__, "suggestions.cypher")
_MAX_DISPLAYED_CANDIDATES = 10
_MAX_CANDIDATE_TEXT_CHARACTERS = 100
_MAX_FUZZY_MATCHED_NAMES = 20_000


class Unit(msgspec.Struct, frozen=True, array_like=True):
    """A function or module-level op. `child_ids` are the ids of the units directly inside it."""

    id: int
    element_id: str
    symbol: str | Any | None  # Invalid IR may have a `sym_name` attribute of any type.
    op: str
    is_function: bool
    file: str | None
    line: int | None
    end_line: int | None
    first: int
    child_ids: list[int]


class SelectedNode(msgspec.Struct, frozen=True, array_like=True):
    """An op, value or function that a selector matches. `parent_order` is the `order` of its parent in its unit."""

    element_id: str
    owner: int
    order: int
    labels: list[str]
    name: str | None
    line: int | None
    end_line: int | None
    magic: int | None
    text: str | None
    results: list[str] | None
    parent_order: int | None
    is_expression: bool


@dataclass(frozen=True)
class NodeSelection:
    """The nodes that a selector matches. There are several only if they share a line of the IR or of the kernel.

    `scope` is the requested scope, except that a line of a pass log selects the dump that contains it.
    `units` includes the owner of every node, by id.
    """

    scope: Scope
    selector: NodeSelector
    nodes: list[SelectedNode]
    units: dict[int, Unit]


class _DumpLayout(NamedTuple):
    """The units that a dump prints, and the line at which it prints each."""

    module_index: int
    file: str | None
    unit_ids: list[int] | None
    start_lines: list[int] | None


def fetch_units(scope: Scope, name: str | None = None) -> list[Unit]:
    """Return the units in `scope`, or only those with the symbol `name`, ordered by first module and then by line."""
    return UNITS.fetch_value(scope.database, list[Unit], units=scope.unit_ids, name=name)


def resolve_unit(scope: Scope, name: str) -> Unit:
    """Return the only unit that `resolve_units` finds for `name`. Raise `QuestionError` if there are several."""
    units = resolve_units(scope, name)
    if len(units) > 1:
        raise _create_ambiguity_error(scope, f"@{name}", [_format_unit_candidate(scope, unit) for unit in units])
    return units[0]


def resolve_units(scope: Scope, name: str) -> list[Unit]:
    """Return the functions called `name` or, if there are none, the other symbols. `a::b` is the `b` inside `a`.

    Raise `QuestionError` if nothing matches.
    """
    units = fetch_units(scope, name)
    if not units:
        all_units = fetch_units(scope)
        units = _resolve_symbol_path(all_units, name.replace("::@", "::").split("::"))
        if not units:
            raise _create_no_match_error(scope, f"@{name}", _suggest_symbols(all_units, name))
    return [unit for unit in units if unit.is_function] or units


def resolve_selector(scope: Scope, text: str) -> NodeSelection:
    """Return the nodes that the selector `text` matches.

    Raise `QuestionError`, with candidates, if `text` matches nothing or is ambiguous.
    """
    if not (selector := parse_selector(text)):
        raise QuestionError(f"{scope.program.name}:{text} is not a place. Write {PLACE_SYNTAX}.")
    stored_line = selector.line
    if selector.function is not None:
        if selector.value is None and selector.magic is None:
            unit = resolve_unit(scope, selector.function)
            return NodeSelection(scope, selector, [_to_selected_node(unit)], {unit.id: unit})
        units = resolve_units(scope, selector.function)
    elif selector.line is not None:
        scope, units, stored_line = _resolve_line(scope, selector.line)
    else:
        units = fetch_units(scope)
    units_by_id = {unit.id: unit for unit in units}
    nodes = _fetch_matching_nodes(scope, units, replace(selector, line=stored_line))
    if not nodes:
        suggestions = _suggest_selectors(scope, list(units_by_id) or scope.unit_ids, selector)
        raise _create_no_match_error(scope, text, suggestions)
    if selector.loc is None and selector.line is None and len(nodes) > 1:
        candidates = [_format_node_candidate(scope, node, units_by_id[node.owner], selector) for node in nodes]
        raise _create_ambiguity_error(scope, text, candidates)
    return NodeSelection(scope, selector, nodes, units_by_id)


def resolve_selector_pair(scope: Scope, first_text: str, second_text: str) -> tuple[NodeSelection, NodeSelection]:
    """Resolve two selectors in the same module. A line of a pass log selects the dump for both."""
    if _is_line_selector(second_text) and not _is_line_selector(first_text):
        return resolve_selector_pair(scope, second_text, first_text)[::-1]
    first_selection = resolve_selector(scope, first_text)
    try:
        return first_selection, resolve_selector(replace(first_selection.scope, is_explicit=True), second_text)
    except QuestionError:
        if not (scope.program.pipeline and _is_line_selector(second_text)):
            raise
        # An unchanged function keeps the line numbers of an earlier dump, so the later line selects the dump.
        second_selection = resolve_selector(scope, second_text)
        return resolve_selector(replace(second_selection.scope, is_explicit=True), first_text), second_selection


def _is_line_selector(text: str) -> bool:
    selector = parse_selector(text)
    return bool(selector and selector.line)


def _fetch_matching_nodes(scope: Scope, units: list[Unit], selector: NodeSelector) -> list[SelectedNode]:
    value, line = selector.value, selector.line
    # `%x` is short for `%x#0`, and names in TIR have no `%`.
    value_names = value and [value, f"{value}#0", value.removesuffix("#0"), value[1:]]
    # A database index covers the start lines of ops, but not those of functions or values.
    can_use_index = not value and all(unit.line != line for unit in units)
    nodes = NODES.fetch_value(
        scope.database,
        list[SelectedNode],
        units=[unit.id for unit in units],
        line=line,
        value_names=value_names,
        magic=selector.magic,
        loc=selector.loc,
        start_line=line if can_use_index else None,
    )
    if value:
        # An op lists its results even where they are separate nodes. Prefer the `Result` to its op.
        defining_ops = {(node.owner, node.parent_order) for node in nodes if "Result" in node.labels}
        return [node for node in nodes if (node.owner, node.order) not in defining_ops]
    ops = [node for node in nodes if "Value" not in node.labels]
    if line is None:
        return ops or nodes
    if starting_ops := [op for op in ops if op.line == line]:
        return [op for op in starting_ops if not op.is_expression] or starting_ops
    # The line is a block label or a continuation line of the innermost op. A comment inside a region is neither.
    arguments = [node for node in nodes if "Value" in node.labels]
    return arguments or [op for op in ops[-1:] if op.end_line == line or "{…}" not in (op.text or "")]


def _resolve_line(scope: Scope, line: int) -> tuple[Scope, list[Unit], int]:
    """Return the scope that prints `line`, the innermost units that span it, and the line number that they store."""
    if scope.program.pipeline:
        scope, dump = _select_dump(scope, line)
        start_lines = dict(zip(dump.unit_ids or [], dump.start_lines or [], strict=True))
        for unit in sorted(fetch_units(scope), key=lambda unit: -start_lines.get(unit.id, 0)):
            start_line = start_lines.get(unit.id)
            if start_line is not None and unit.line and unit.end_line and not (unit.child_ids and line > start_line):
                # An unchanged unit stores the line numbers of the dump that first printed it.
                stored_line = line - start_line + unit.line
                if unit.line <= stored_line <= unit.end_line:
                    return scope, [unit], stored_line
    units = [unit for unit in fetch_units(scope) if unit.line and unit.line <= line <= (unit.end_line or unit.line)]
    return scope, [unit for unit in units if not unit.child_ids] or units, line


def _select_dump(scope: Scope, line: int) -> tuple[Scope, _DumpLayout]:
    """Return the scope and layout of the only dump that spans `line`, or else of `scope`. An explicit scope is kept."""
    database, program, module = scope.database, scope.program, scope.modules[0]
    if not scope.is_explicit:
        dumps = DUMPS.fetch_all(database, _DumpLayout, program=program.element_id, line=line, indices=None)
        if len(dumps) == 1 and dumps[0].file == module.file:
            return scope.with_module(fetch_modules(database, program, indices=[dumps[0].module_index])[0]), dumps[0]
    dumps = DUMPS.fetch_all(database, _DumpLayout, program=program.element_id, line=line, indices=[module.index])
    return scope, dumps[0]


def _resolve_symbol_path(units: list[Unit], path: list[str]) -> list[Unit]:
    units_by_id = {unit.id: unit for unit in units}
    matches = [unit for unit in units if unit.symbol == path[0]]
    for name in path[1:]:
        members = [units_by_id[child_id] for unit in matches for child_id in unit.child_ids]
        for member in members:  # The list is also the worklist: the children of an unnamed module are members too.
            if member.symbol is None:
                members += [units_by_id[child_id] for child_id in member.child_ids]
        matches = [member for member in members if member.symbol == name]
    return matches


def _to_selected_node(unit: Unit) -> SelectedNode:
    labels = ["Unit", "Function" if unit.is_function else "Op"]
    return SelectedNode(
        unit.element_id, unit.id, 0, labels, unit.symbol, unit.line, unit.end_line, None, None, None, None, False
    )


def _suggest_symbols(units: list[Unit], name: str) -> list[str]:
    symbols = sorted({unit.symbol for unit in units if unit.symbol})
    substring_matches = [symbol for symbol in symbols if name.lower() in symbol.lower()]
    return [f"@{symbol}" for symbol in substring_matches or get_close_matches(name, symbols, 5) or symbols]


def _suggest_selectors(scope: Scope, unit_ids: list[int], selector: NodeSelector) -> list[str]:
    """Return the valid selectors that are of the same kind as `selector` and closest to it."""
    kind = "value" if selector.value else "magic" if selector.magic is not None else "loc" if selector.loc else "line"
    candidates = SUGGESTIONS.fetch_value(scope.database, list[Any], units=unit_ids, kind=kind)
    prefix = f"@{selector.function}:" if selector.function else ""
    if selector.value:
        names = [name if name.startswith("%") else f"%{name}" for name in candidates[:_MAX_FUZZY_MATCHED_NAMES]]
        return [prefix + name for name in get_close_matches(selector.value, names, n=5, cutoff=0.3)]
    if selector.loc:
        requested_file, requested_line = _parse_location(selector.loc)
        closest_locations = nsmallest(
            4,
            set(map(_parse_location, candidates)),
            key=lambda loc: (not loc[0].endswith(requested_file), abs(loc[1] - requested_line), loc),
        )
        return [f"{file}:{line}" for file, line in sorted(closest_locations) if line]
    requested_number, sigil = (selector.magic, "#") if selector.magic is not None else (selector.line or 0, "")
    closest_numbers = nsmallest(3, candidates, key=lambda number: abs(number - requested_number))
    return [f"{prefix}{sigil}{number}" for number in sorted(closest_numbers)]


def _parse_location(loc: str) -> tuple[str, int]:
    """Return the file and line of `loc`. The line is 0 for a location that is only a name."""
    match = re.fullmatch(r"(.*?):(\d+)(?::\d+)?", loc)
    return (match[1], int(match[2])) if match else (loc, 0)


def _format_unit_candidate(scope: Scope, unit: Unit) -> str:
    return f"{format_place(scope.program.name, unit.line, function=unit.symbol)}  {unit.op} @{unit.symbol}"


def _format_node_candidate(scope: Scope, node: SelectedNode, unit: Unit, selector: NodeSelector) -> str:
    place = format_place(scope.program.name, node.line, node.magic, unit.symbol)
    value_suffix = f":{selector.value}" if selector.value else ""
    return f"{place}{value_suffix}  {(node.text or node.name or '')[:_MAX_CANDIDATE_TEXT_CHARACTERS]}"


def _create_no_match_error(scope: Scope, text: str, suggestions: list[str]) -> QuestionError:
    program_name = scope.program.name
    module_suffix = f" in module {scope.modules[0].index}" if scope.program.pipeline else ""
    if suggestions:
        hint = "Nearest matches:" + _format_candidates([f"{program_name}:{selector}" for selector in suggestions])
    else:
        hint = "This IR has no places of that kind."
    return QuestionError(f"No node matches {program_name}:{text}{module_suffix}. {hint}")


def _create_ambiguity_error(scope: Scope, text: str, candidates: list[str]) -> QuestionError:
    omitted_count = len(candidates) - _MAX_DISPLAYED_CANDIDATES
    suffix = f"\n  … and {omitted_count:,} more" if omitted_count > 0 else ""
    problem = f"{scope.program.name}:{text} is ambiguous: it matches {len(candidates):,} nodes."
    return QuestionError(f"{problem} Choose one:{_format_candidates(candidates)}{suffix}")


def _format_candidates(candidates: list[str]) -> str:
    """Return an indented line for each of the first candidates, escaping any line break in a name."""
    return "".join("\n  " + candidate.replace("\n", "\\n") for candidate in candidates[:_MAX_DISPLAYED_CANDIDATES])
