"""Scan one masked line: classify how its text starts, and find where the op on it ends."""

import re
from collections.abc import Container
from enum import Enum, auto
from typing import NamedTuple

from explorer.loader.readers.mlir.masking import LOCATION, NAME, STRING, VALUE

# The scanner's state is a string: one of these modes, followed by the brackets that are open.
CUSTOM_MODE, GENERIC_MODE, LABEL_MODE = "c", "g", "l"
_REGION_LIST = "R"  # An open parenthesis that may contain regions, as in generic form.
_OPENING_BRACKETS = {")": ("(", _REGION_LIST), "]": ("[",), "}": ("{",)}

WORD = r"[A-Za-z_][\w$.]*+"
RESULT_LIST = rf"{VALUE}(?:\s*:\s*\d+)?(?:\s*,\s*{VALUE}(?:\s*:\s*\d+)?)*+"
_HEAD = re.compile(
    rf"""\s*+(?:
        (?P<BLANK>$|//)
      | (?P<CLOSING_BRACE>\}})
      | (?P<LABEL>\^{NAME}\s*(?::|\())
      | (?P<ALIAS>[#!]{NAME}\s*=)
      | (?P<results>{RESULT_LIST}\s*=\s*)?
        (?:(?P<generic>{STRING})\s*\(|(?P<word>{WORD})(?(results)|(?!\s*[=,]|:\d|/)))
    )?""",
    re.VERBOSE,
)
_TOKEN = re.compile(
    rf"""{STRING}\w?|"|//|->|=>|<-(?=[ (])|<=|\s<\s|<[^][<>(){{}}"\n/]*+(?<![-=])>|[][<>(){{}}:]
      | (?<=\s)(?<!,\s)(?:{RESULT_LIST}\s*=\s*(?:[A-Za-z_]\w*\.|(?="[^"]*"\s*\())|[A-Za-z_]\w*\.[A-Za-z_]|return\b)""",
    re.VERBOSE,
)
_STRING_OR_COMMENT = re.compile(rf"{STRING}|//.*")
_TERMINATOR = re.compile(r"(?:^|[._])(?:return|yield|terminator|end)$")
_AFTER_PAYLOAD = re.compile(r"\s*[{}]")
_CONTINUATION_SUFFIXES = (",", "=", ":", "->")


class HeadKind(Enum):
    """What the text at a position in a line starts with."""

    BLANK = auto()  # The end of the line, or a comment.
    CLOSING_BRACE = auto()
    LABEL = auto()
    ALIAS = auto()
    RESULTS = auto()  # `%a = name`: an op, regardless of the previous line.
    OP_NAME = auto()  # An op, unless the previous line needs a continuation.
    WORD = auto()  # An op only where a dialect prefix may be omitted.
    OTHER = auto()


class StopReason(Enum):
    """Why a scan stopped."""

    END_OF_LINE = auto()
    REGION_START = auto()
    TRAILING_BRACE = auto()  # The line ends in `{`, and the next lines determine whether that opens a region.
    REGION_END = auto()  # The enclosing region closes.
    NEXT_OP = auto()  # Another op follows on this line.


class LineHead(NamedTuple):
    """The start of the text at a position in a line."""

    kind: HeadKind
    position: int  # After leading whitespace.
    op_name: str
    mode: str


class ScanResult(NamedTuple):
    """The part of a line that belongs to one op."""

    text: str
    value_count: int
    location_count: int
    stop_reason: StopReason
    next_position: int
    state: str
    needs_continuation: bool  # The text ends in a token that cannot end an op.
    is_malformed: bool


def classify_head(line: str, position: int, bare_names: Container[str]) -> LineHead:
    """Classify the text at `position`. `bare_names` are the op names that need no dialect prefix."""
    match = _HEAD.match(line, position)
    assert match
    position = match.end() - len(match[0].lstrip())
    for kind in (HeadKind.BLANK, HeadKind.CLOSING_BRACE, HeadKind.LABEL, HeadKind.ALIAS):
        if match[kind.name] is not None:
            if kind is HeadKind.LABEL and _is_wrapped_successor(line, position):
                break
            return LineHead(kind, position, "", LABEL_MODE if kind is HeadKind.LABEL else CUSTOM_MODE)
    if not (name := match["word"] or match["generic"]):
        return LineHead(HeadKind.OTHER, position, "", CUSTOM_MODE)
    if match["results"]:
        kind = HeadKind.RESULTS
    else:
        # `module(@m)` is a clause, not an op.
        is_bare_name = name in bare_names and not line.startswith("(", match.end())
        kind = HeadKind.OP_NAME if match["generic"] or "." in name[:-1] or is_bare_name else HeadKind.WORD
    return LineHead(kind, position, name.strip('"'), GENERIC_MODE if match["generic"] else CUSTOM_MODE)


def scan_line(line: str, start: int, state: str, bare_names: Container[str]) -> ScanResult:
    """Scan from `start` until the line or the op ends, or a region starts."""
    mode, brackets = state[0], list(state[1:])
    has_type = is_malformed = False

    def create_result(reason: StopReason, end: int, next_position: int) -> ScanResult:
        text = line[start:end] if reason is StopReason.TRAILING_BRACE else line[start:end].rstrip()
        needs_continuation = reason is StopReason.END_OF_LINE and text.endswith(_CONTINUATION_SUFFIXES)
        counts, next_state = (text.count(VALUE), text.count(LOCATION)), mode + "".join(brackets)
        return ScanResult(text, *counts, reason, next_position, next_state, needs_continuation, is_malformed)

    for match in _TOKEN.finditer(line, start):
        token, position = match[0], match.start()
        if token == "//":
            return create_result(StopReason.END_OF_LINE, position, len(line))
        if token[0] == '"':
            if token[-1] != '"' or len(token) == 1:
                # An unterminated string, or one whose inner quotes the printer did not escape.
                is_malformed, brackets = True, []
                break
            if has_type and not brackets and line.startswith("(", match.end()) and _follows_type(line, position):
                return create_result(StopReason.NEXT_OP, position, position)
        elif token == "{":
            if reason := _classify_brace(line, position, mode, brackets, bare_names):
                return create_result(reason, position, position + 1)
            brackets.append(token)
        elif token in ("(", "[", "<"):
            is_outer_parenthesis = token == "(" and not brackets
            is_region_list = is_outer_parenthesis and _find_previous_character(line, position) in ("", ")", ">", "]")
            brackets.append(_REGION_LIST if is_region_list else token)
        elif token == ">":
            if brackets and brackets[-1] == "<":
                brackets.pop()
        elif token in _OPENING_BRACKETS:
            while brackets and brackets[-1] == "<":
                brackets.pop()
            if brackets and brackets[-1] in _OPENING_BRACKETS[token]:
                brackets.pop()
            elif token == "}" and "{" not in brackets:
                is_malformed, brackets = bool(brackets), []
                return create_result(StopReason.REGION_END, position, position)
            else:
                is_malformed = True
                matching = [index for index, bracket in enumerate(brackets) if bracket in _OPENING_BRACKETS[token]]
                if matching:
                    del brackets[matching[-1] :]
        elif brackets:
            continue
        elif token == ":":
            if mode == LABEL_MODE:
                return create_result(StopReason.NEXT_OP, position, position + 1)
            has_type = True
        elif position > start and _starts_next_op(line, position, token, has_type):
            return create_result(StopReason.NEXT_OP, position, position)
    return create_result(StopReason.END_OF_LINE, len(line), len(line))


def find_masked_strings(line: str) -> list[tuple[int, int]]:
    """Return the spans of the string literals that contain placeholders, which there stand for plain text."""
    return [
        match.span()
        for match in _STRING_OR_COMMENT.finditer(line)
        if match[0][0] == '"' and (VALUE in match[0] or LOCATION in match[0])
    ]


def _classify_brace(
    line: str, position: int, mode: str, brackets: list[str], bare_names: Container[str]
) -> StopReason | None:
    """Return the reason to stop at the `{` at `position`, or None if it does not open a region."""
    if brackets == [_REGION_LIST]:
        if _find_previous_character(line, position) not in ("", "(", ","):
            return None
    elif brackets or mode != CUSTOM_MODE or _get_preceding_text(line, position).endswith("attributes"):
        return None
    head = classify_head(line, position + 1, bare_names)
    if head.kind is HeadKind.BLANK:
        return StopReason.TRAILING_BRACE
    name_end = head.position + len(head.op_name)
    if head.op_name in ("module", "builtin.module") and line[name_end:].lstrip()[:1] == "{":
        return StopReason.REGION_START
    if head.kind is HeadKind.OP_NAME and head.mode == CUSTOM_MODE and not _TERMINATOR.search(head.op_name):
        # A name alone is a unit attribute, or the payload of `linalg.map { arith.addf }`.
        return None if _AFTER_PAYLOAD.match(line, name_end) else StopReason.REGION_START
    if head.kind is HeadKind.CLOSING_BRACE and line[position - 1 : position] == ">":
        return None
    is_region = head.kind in (HeadKind.CLOSING_BRACE, HeadKind.LABEL, HeadKind.RESULTS, HeadKind.OP_NAME)
    return StopReason.REGION_START if is_region else None


def _is_wrapped_successor(line: str, position: int) -> bool:
    """Return whether `^name(…)` is a branch target that was wrapped onto this line, and not a block label."""
    result = scan_line(line, position, LABEL_MODE, ())
    return result.stop_reason is not StopReason.NEXT_OP and result.state == LABEL_MODE


def _starts_next_op(line: str, position: int, token: str, has_type: bool) -> bool:
    if token[0] == VALUE:
        return _find_previous_character(line, position) != ","
    return has_type and (token[0].isalpha() or token[0] == "_") and _follows_type(line, position)


def _follows_type(line: str, position: int) -> bool:
    text = _get_preceding_text(line, position)
    return text.endswith((">", ")", "index", LOCATION, *"0123456789")) and not text.endswith(("->", "=>"))


def _get_preceding_text(line: str, position: int) -> str:
    """Return up to 32 characters before `position`, without trailing whitespace."""
    return line[max(position - 32, 0) : position].rstrip()


def _find_previous_character(line: str, position: int) -> str:
    """Return the last non-whitespace character before `position`, or "" if there is none."""
    while position and line[position - 1].isspace():
        position -= 1
    return line[position - 1] if position else ""
