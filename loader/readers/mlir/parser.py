"""Parse masked lines into a tree of ops and blocks. Names are not resolved, and the text of an op stays opaque."""

import re
from dataclasses import dataclass, field

from explorer.core.errors import InputError
from explorer.loader.dialects.catalog import DialectCatalog
from explorer.loader.readers.mlir.aliases import AliasTable
from explorer.loader.readers.mlir.line_scanner import (
    CUSTOM_MODE,
    RESULT_LIST,
    HeadKind,
    LineHead,
    ScanResult,
    StopReason,
    classify_head,
    find_masked_strings,
    scan_line,
)
from explorer.loader.readers.mlir.masking import LOCATION, NAME, REGION, VALUE, MaskedText, mask_text, unmask_text

_MAX_REGION_DEPTH = 2000
_CLAUSE_KEYWORDS = ("else", "case", "default", "do", "attributes", "then")
_LOCATION_ALIAS = re.compile(rf"(#{NAME}) = {LOCATION}")
_ONLY_RESULTS = re.compile(rf"\s*(?:,\s*)?{RESULT_LIST}\s*[,=]?\s*")
_ASSIGNMENT = re.compile(rf"{RESULT_LIST}\s*=")
_UNINDENTED_CONTINUATION = re.compile(r"[{:=(<,\x01\x02]|->|\w+\s*(?:[({<]|$)")


class TruncatedInputError(InputError):
    """The text ends inside an op."""


class ParsedOp:
    """The masked text of an op, a block label or an alias definition, and what its placeholders replace.

    `text` has a REGION placeholder for each region.
    """

    __slots__ = (
        "continuations",
        "default_dialect",
        "end_line",
        "is_malformed",
        "line",
        "locations",
        "regions",
        "text",
        "values",
    )

    def __init__(
        self, line: int, text: str, values: list[str], locations: list[str], default_dialect: str | None
    ) -> None:
        self.line = self.end_line = line
        self.text = text
        self.values = values
        self.locations = locations
        self.default_dialect = default_dialect  # The dialect of an op name that has no prefix.
        self.continuations: list[str] | None = None  # Further text, which is joined to `text` when parsing ends.
        self.regions: list[list[ParsedBlock]] | None = None
        self.is_malformed = False


@dataclass(slots=True)
class ParsedBlock:
    label: ParsedOp | None = None
    ops: list[ParsedOp] = field(default_factory=list)


@dataclass
class SyntaxTree:
    """One chunk or dump. `skipped_lines` has the numbers of the lines between top-level ops that are not IR."""

    ops: list[ParsedOp]
    aliases: AliasTable
    masked_text: MaskedText
    first_line: int
    skipped_lines: list[int]


class MLIRParser:
    """Parses any number of chunks, and caches the scanner's results across them."""

    def __init__(self, catalog: DialectCatalog) -> None:
        self.catalog = catalog
        self.complete_op_lines: dict[str, ScanResult] = {}  # The masked lines that are exactly one op.
        self._head_cache: dict[tuple[str, int], LineHead] = {}
        self._scan_cache: dict[tuple[str, int, str], ScanResult] = {}
        self._masked_string_cache: dict[str, list[tuple[int, int]]] = {}

    def parse_text(self, text: str, display_name: str, first_line: int = 1, *, single_op: bool = False) -> SyntaxTree:
        """Parse `text`. With `single_op`, everything after the first op is skipped, except for aliases.

        Raises `TruncatedInputError` if the text ends inside an op, and `InputError` for an unmatched `}` or for
        regions that are nested too deeply.
        """
        return _SyntaxTreeBuilder(self, mask_text(text), display_name, first_line, single_op).build_tree()

    def classify_head(self, line: str, position: int) -> LineHead:
        key = line, position
        if (head := self._head_cache.get(key)) is None:
            head = self._head_cache[key] = classify_head(line, position, self.catalog.bare_names)
        return head

    def scan_line(self, line: str, position: int, state: str) -> ScanResult:
        key = line, position, state
        if (scan := self._scan_cache.get(key)) is None:
            scan = self._scan_cache[key] = scan_line(line, position, state, self.catalog.bare_names)
        return scan

    def find_masked_strings(self, line: str) -> list[tuple[int, int]]:
        if (spans := self._masked_string_cache.get(line)) is None:
            spans = self._masked_string_cache[line] = find_masked_strings(line)
        return spans


class _SyntaxTreeBuilder:
    """The state of one call of `MLIRParser.parse_text`."""

    def __init__(
        self, parser: MLIRParser, masked_text: MaskedText, display_name: str, first_line: int, single_op: bool
    ) -> None:
        self.parser, self.display_name, self.single_op = parser, display_name, single_op
        self.lines, self.first_line = masked_text.lines, first_line
        self.tree = SyntaxTree([], AliasTable(), masked_text, first_line, [])
        self.block_ops = self.tree.ops  # The ops of the current block.
        self.op: ParsedOp | None = None  # The op, label or alias that further text would belong to.
        self.state = CUSTOM_MODE  # The scanner's state. It is longer than one character while a bracket is open.
        self.needs_continuation = False
        self.default_dialect: str | None = None
        # For each open region: the `op`, `block_ops`, `state` and `default_dialect` to restore when it closes.
        self.region_stack: list[tuple[ParsedOp, list[ParsedOp], str, str | None]] = []
        self.alias_definitions: list[ParsedOp] = []
        self.continued_ops: list[ParsedOp] = []

    def build_tree(self) -> SyntaxTree:
        values, locations = self.tree.masked_text.values, self.tree.masked_text.locations
        complete_op_lines = self.parser.complete_op_lines
        value_start = location_start = 0
        for line_number, line in enumerate(self.lines, self.first_line):
            scan = complete_op_lines.get(line)
            if scan and self.region_stack and len(self.state) == 1 and not self.needs_continuation:
                # The fast path: an identical masked line was already scanned as exactly one op.
                text, value_count, location_count, _, _, self.state, _, _ = scan
                value_end, location_end = value_start + value_count, location_start + location_count
                line_values, line_locations = values[value_start:value_end], locations[location_start:location_end]
                self.op = ParsedOp(line_number, text, line_values, line_locations, self.default_dialect)
                self.block_ops.append(self.op)
            else:
                value_end, location_end = value_start + line.count(VALUE), location_start + line.count(LOCATION)
                line_values, line_locations = values[value_start:value_end], locations[location_start:location_end]
                self._parse_line(line_number, line, line_values, line_locations)
            value_start, location_start = value_end, location_end
        self._check_truncation()
        self._finish_tree()
        return self.tree

    def _parse_line(self, line_number: int, line: str, values: list[str], locations: list[str]) -> None:
        parser = self.parser
        if not self.region_stack and (alias := _LOCATION_ALIAS.fullmatch(line)):
            self.tree.aliases.define_alias(alias[1], locations[0])
            return
        if '"' in line and (spans := parser.find_masked_strings(line)):
            line, values, locations = _unmask_strings(line, spans, values, locations)
        position = value_start = location_start = 0
        while position < len(line):
            head = parser.classify_head(line, position)
            if head.kind is HeadKind.BLANK:
                return
            if len(self.state) > 1 and self._interrupts_open_brackets(head):
                assert self.op
                self.op.is_malformed = self.state[1:].strip("<") != ""
                self.state, self.needs_continuation = CUSTOM_MODE, False
            if len(self.state) > 1:
                pass  # Text inside an open bracket continues the current op.
            elif head.kind is HeadKind.CLOSING_BRACE and self.region_stack:
                self._close_region(line_number)
                position = head.position + 1
                continue
            elif not self.region_stack and position == 0 and self._is_foreign_line(head, line):
                self.tree.skipped_lines.append(line_number)
                self.op, self.needs_continuation = None, False
                return
            elif self._starts_new_op(head, line, line_number):
                self._start_op(head, line_number)
            assert self.op
            is_new_op = not self.op.text
            scan = parser.scan_line(line, head.position if is_new_op or not position else position, self.state)
            if is_new_op and position == 0 and _is_complete_op(head, scan, values, locations):
                parser.complete_op_lines[line] = scan
            self._append_text(line_number, (" " if not is_new_op and not position else "") + scan.text)
            value_end, location_end = value_start + scan.value_count, location_start + scan.location_count
            self.op.values += values[value_start:value_end]
            self.op.locations += locations[location_start:location_end]
            position, value_start, location_start = scan.next_position, value_end, location_end
            self._apply_scan_result(scan, line_number)

    def _apply_scan_result(self, scan: ScanResult, line_number: int) -> None:
        assert self.op
        self.state, self.needs_continuation = scan.state, scan.needs_continuation
        self.op.is_malformed |= scan.is_malformed
        reason = scan.stop_reason
        if reason is StopReason.REGION_START:
            self._open_region(line_number)
        elif reason is StopReason.TRAILING_BRACE:
            if self._is_region_start(line_number):
                self._open_region(line_number)
            else:
                self._append_text(line_number, "{")
                self.state += "{"
        elif reason is StopReason.NEXT_OP:
            self.op, self.state = None, CUSTOM_MODE
        elif reason is StopReason.REGION_END and not self.region_stack:
            hint = "Check the braces above it."
            raise InputError(self.display_name, "this `}` has no matching `{`.", hint, line_number)

    def _starts_new_op(self, head: LineHead, line: str, line_number: int) -> bool:
        """Return whether `head` starts an op, a label or an alias, instead of continuing the current op."""
        kind, op = head.kind, self.op
        if op is None:
            return True
        if kind is HeadKind.RESULTS:
            return not (self.needs_continuation and _ONLY_RESULTS.fullmatch(_join_text(op)))
        if self.needs_continuation:
            return False
        if kind is HeadKind.WORD:
            may_be_op_name = bool(self.default_dialect) and head.op_name not in _CLAUSE_KEYWORDS
            return may_be_op_name and head.position <= self._measure_indentation(op)
        if kind is HeadKind.OTHER:
            is_aligned = 0 < head.position == self._measure_indentation(op)
            if is_aligned and _ASSIGNMENT.match(line, head.position):
                return True
            return self._starts_wrapped_results(line, line_number)
        return kind in (HeadKind.OP_NAME, HeadKind.LABEL) or (kind is HeadKind.ALIAS and not self.region_stack)

    def _start_op(self, head: LineHead, line_number: int) -> None:
        self.op = ParsedOp(line_number, "", [], [], self.default_dialect)
        self.state = head.mode
        if head.kind is HeadKind.ALIAS and not self.region_stack:
            self.alias_definitions.append(self.op)
        elif head.kind is HeadKind.LABEL and self.region_stack:
            regions = self.region_stack[-1][0].regions
            assert regions
            blocks = regions[-1]
            if blocks[-1].ops or blocks[-1].label:
                blocks.append(ParsedBlock())
            blocks[-1].label, self.block_ops = self.op, blocks[-1].ops
        else:
            self.block_ops.append(self.op)

    def _append_text(self, line_number: int, text: str) -> None:
        op = self.op
        assert op
        op.end_line = line_number
        if not op.text:
            op.text = text
        elif op.continuations is None:
            op.continuations = [text]
            self.continued_ops.append(op)
        else:
            op.continuations.append(text)

    def _open_region(self, line_number: int) -> None:
        op = self.op
        assert op
        if len(self.region_stack) >= _MAX_REGION_DEPTH:
            cause = f"regions are nested more than {_MAX_REGION_DEPTH:,} deep, which is the limit."
            hint = "Load the IR from before the pass that nested them."
            raise InputError(self.display_name, cause, hint, line_number)
        self._append_text(line_number, REGION if (op.continuations or [op.text])[-1].endswith(" ") else " " + REGION)
        self.region_stack.append((op, self.block_ops, self.state, self.default_dialect))
        block = ParsedBlock()
        op.regions = [*(op.regions or ()), [block]]
        self.op, self.block_ops, self.state = None, block.ops, CUSTOM_MODE
        self.default_dialect = self._resolve_default_dialect(op)

    def _resolve_default_dialect(self, op: ParsedOp) -> str | None:
        """Return the dialect whose prefix may be omitted in the regions of `op`."""
        dialect, dot, _ = self.parser.classify_head(op.text, 0).op_name.partition(".")
        if not dot:
            return op.default_dialect
        return dialect if self.parser.catalog.drops_prefix(dialect) else None

    def _close_region(self, line_number: int) -> None:
        self.op, self.block_ops, self.state, self.default_dialect = self.region_stack.pop()
        self.op.end_line, self.needs_continuation = line_number, False

    def _is_region_start(self, line_number: int) -> bool:
        """Look ahead to determine whether the `{` that ends this line opens a region."""
        assert self.op
        is_empty = True
        for index in range(line_number - self.first_line + 1, len(self.lines)):
            line = self.lines[index]
            kind = self.parser.classify_head(line, 0).kind
            if kind is HeadKind.CLOSING_BRACE:
                return is_empty
            if kind in (HeadKind.RESULTS, HeadKind.OP_NAME, HeadKind.LABEL):
                return True
            if kind is HeadKind.WORD and self._resolve_default_dialect(self.op):
                return True
            if kind is not HeadKind.BLANK:
                # The braces contain attributes or operands, as in `{ ro %buffer }`, unless ops follow.
                is_empty, may_be_op = False, kind is HeadKind.WORD or line.lstrip().startswith(VALUE)
                if not may_be_op or line.count("}") > line.count("{") or line.rstrip().endswith("{"):
                    return False
        return True

    def _starts_wrapped_results(self, line: str, line_number: int) -> bool:
        """Return whether `line` has only the start of a result list, as `%a,` does above `%b = name`."""
        index = line_number - self.first_line
        while _ONLY_RESULTS.fullmatch(self.lines[index]) and index + 1 < len(self.lines):
            index += 1
            line += " " + self.lines[index]
            if classify_head(line, 0, ()).kind is HeadKind.RESULTS:
                return True
        return False

    def _interrupts_open_brackets(self, head: LineHead) -> bool:
        """Return whether `head` starts a new op although the current op has an unclosed bracket."""
        assert self.op
        if head.kind is HeadKind.RESULTS:
            return head.mode != CUSTOM_MODE or "." in head.op_name
        if head.kind is not HeadKind.OP_NAME or "{" in self.state:
            return False
        return 0 < head.position <= self._measure_indentation(self.op)

    def _is_foreign_line(self, head: LineHead, line: str) -> bool:
        """Return whether a line between top-level ops is not IR, but other output of the compiler or its driver."""
        kind, op = head.kind, self.op
        if kind is HeadKind.ALIAS:
            return False
        continues_op = op and (self.needs_continuation or head.position > 0 or _UNINDENTED_CONTINUATION.match(line))
        if self.single_op and self.tree.ops:
            return not (continues_op and op and op.regions is None and kind in (HeadKind.WORD, HeadKind.OTHER))
        if kind in (HeadKind.RESULTS, HeadKind.OP_NAME) or (kind is HeadKind.CLOSING_BRACE and self.tree.ops):
            return False
        return not continues_op and not _ONLY_RESULTS.fullmatch(line)

    def _measure_indentation(self, op: ParsedOp) -> int:
        return self.parser.classify_head(self.lines[op.line - self.first_line], 0).position

    def _check_truncation(self) -> None:
        op = self.region_stack[-1][0] if self.region_stack else self.op
        if op and (self.region_stack or len(self.state) > 1 or self.needs_continuation or op.is_malformed):
            name = self.parser.classify_head(op.text, 0).op_name
            raise TruncatedInputError(
                self.display_name,
                f"the text ends inside the {f'`{name}`' if name else 'op'} that begins on line {op.line}.",
                "The file is truncated, or a closing bracket is missing. Save or copy it again.",
                self.first_line + len(self.lines) - 1 - (not self.lines[-1]),
            )

    def _finish_tree(self) -> None:
        for op in self.continued_ops:
            op.text, op.continuations = _join_text(op), None
        for alias in self.alias_definitions:
            name, _, text = unmask_text(alias.text, alias.values, alias.locations).partition("=")
            self.tree.aliases.define_alias(name.strip(), text.strip().removeprefix("type "))


def _join_text(op: ParsedOp) -> str:
    return "".join([op.text, *(op.continuations or ())])


def _is_complete_op(head: LineHead, scan: ScanResult, values: list[str], locations: list[str]) -> bool:
    """Return whether the line is exactly one op in any context, so that identical lines need no scan."""
    return (
        head.kind in (HeadKind.RESULTS, HeadKind.OP_NAME)
        and scan.stop_reason is StopReason.END_OF_LINE
        and len(scan.state) == 1
        and not (scan.needs_continuation or scan.is_malformed)
        and (scan.value_count, scan.location_count) == (len(values), len(locations))
    )


def _unmask_strings(
    line: str, spans: list[tuple[int, int]], values: list[str], locations: list[str]
) -> tuple[str, list[str], list[str]]:
    """Restore the text of the string literals at `spans`, and remove it from `values` and `locations`."""
    for start, end in reversed(spans):
        value_range = slice(line.count(VALUE, 0, start), line.count(VALUE, 0, end))
        location_range = slice(line.count(LOCATION, 0, start), line.count(LOCATION, 0, end))
        literal = unmask_text(line[start:end], values[value_range], locations[location_range])
        line = line[:start] + literal + line[end:]
        del values[value_range], locations[location_range]
    return line, values, locations
