"""Replace the value names and locations in MLIR text with placeholder characters.

Masked text is highly repetitive, so each distinct line is scanned, and each distinct op described, only once.
"""

import re
from dataclasses import dataclass

from xxhash import xxh3_64_hexdigest

# The placeholders. The parser inserts REGION.
VALUE = "\x01"
LOCATION = "\x02"
REGION = "\x03"
# The quantifiers are possessive, so that a long string needs no backtracking memory.
STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
# A name may contain "-", but not the one that starts "->".
NAME = r"[\w$.-]+(?!(?<=-)>)"

_VALUE_NAME = re.compile(rf"(%(?:\d+|{NAME})(?:#\d+)?)")
_RESERVED_CHARACTERS = "\x00" + VALUE + LOCATION + REGION
_RESOURCE_SECTION = re.compile(r"\{-#(?<![^\n]\{-#).*?#-\}", re.DOTALL)
_BLOB = re.compile(r'^ *+([^\s:]++): "(0x[^"]*+)"', re.MULTILINE)
_LONG_DENSE = re.compile(r'dense<([^>"]{2048,}+)>')
_LONG_HEX = re.compile(r'"(0x[0-9A-Fa-f]{2048,}+)"')
_LOCATION_START = re.compile(r"loc\((?<![\w$.#@!%]loc\()(?:[#\w]+\))?")
_LOCATION_TOKEN = re.compile(rf"{STRING}|[()\n]")


@dataclass(frozen=True)
class MaskedText:
    """Lines with VALUE and LOCATION placeholders, and the text that those replace, in source order."""

    lines: list[str]
    values: list[str]
    locations: list[str]
    resources: dict[str, str]  # The length and digest of each blob in the resource section, by name.


def mask_text(text: str) -> MaskedText:
    """Mask `text`, summarize huge constants and remove resource sections. Line numbers are preserved."""
    for character in _RESERVED_CHARACTERS:
        if character in text:
            text = text.replace(character, " ")
    resources: dict[str, str] = {}

    def extract_blobs(section: re.Match[str]) -> str:
        for blob in _BLOB.finditer(section.string, *section.span()):
            resources[blob[1]] = _summarize_payload(blob[2])
        return "\n" * section.string.count("\n", *section.span())

    text = _RESOURCE_SECTION.sub(extract_blobs, text)
    text = _LONG_DENSE.sub(lambda match: f"dense<{_summarize_payload(match[1])}>", text)
    text = _LONG_HEX.sub(lambda match: _summarize_payload(match[1]), text)
    text, locations = _mask_locations(text)
    segments = _VALUE_NAME.split(text)
    return MaskedText(VALUE.join(segments[::2]).split("\n"), segments[1::2], locations, resources)


def unmask_text(text: str, values: list[str], locations: list[str]) -> str:
    """Replace the placeholders in `text` with `values` and `locations`, in order."""
    originals = {VALUE: iter(values), LOCATION: iter(locations)}
    return re.sub(f"[{VALUE}{LOCATION}]", lambda match: next(originals[match[0]]), text)


def elide_placeholders(masked_text: str) -> str:
    """Replace the placeholders in `masked_text` with `%…` and `loc(…)`."""
    return masked_text.replace(LOCATION, "loc(…)").replace(VALUE, "%…")


def strip_locations(text: str) -> str:
    """Remove each `loc(…)` from `text`, with the space before it."""
    return _mask_locations(text)[0].replace(f" {LOCATION}", "").replace(LOCATION, "")


def _summarize_payload(payload: str) -> str:
    # The digest distinguishes functions that differ only in their weights.
    return f'"{len(payload):,} characters, digest {xxh3_64_hexdigest(payload.encode())}"' + "\n" * payload.count("\n")


def _mask_locations(text: str) -> tuple[str, list[str]]:
    segments, locations = [], []
    segment_start = position = 0
    while match := _LOCATION_START.search(text, position):
        position, is_closed = (match.end(), True) if match[0][-1] == ")" else _find_location_end(text, match.end())
        if is_closed:
            segments.append(text[segment_start : match.start()])
            locations.append(text[match.start() : position])
            segment_start = position
    return LOCATION.join([*segments, text[segment_start:]]), locations


def _find_location_end(text: str, position: int) -> tuple[int, bool]:
    """Return the offset after a location's closing parenthesis and True, or after its line and False."""
    depth = 1
    for match in _LOCATION_TOKEN.finditer(text, position):
        if match[0] == "\n":
            return match.end(), False
        depth += (match[0] == "(") - (match[0] == ")")
        if not depth:
            return match.end(), True
    return len(text), False
