"""The header of a Cypher file: the comment lines before the statement, some of which are `// key: value` fields."""

import re
from typing import NamedTuple

_FIELD = re.compile(r"([A-Za-z_]+)\s*:\s*(.*)")


class HeaderLine(NamedTuple):
    """One line of a header.

    `comment` excludes the `//` and surrounding whitespace. `key` is in lower case; `key` and `value` are empty unless
    the line is a field. `is_indented` means that at least two spaces follow the `//`.
    """

    number: int
    comment: str
    key: str
    value: str
    is_indented: bool


def parse_header_lines(cypher: str) -> list[HeaderLine]:
    """Return the comment lines and blank lines that precede the statement, numbered from 1."""
    header_lines = []
    for number, line in enumerate(map(str.strip, cypher.split("\n")), 1):
        if line and not line.startswith("//"):
            break
        comment = line.removeprefix("//").strip()
        key, value = (match[1].lower(), match[2]) if (match := _FIELD.fullmatch(comment)) else ("", "")
        header_lines.append(HeaderLine(number, comment, key, value, line.startswith("//  ")))
    return header_lines


def parse_header_fields(cypher: str) -> list[tuple[str, str]]:
    """Return the header's (key, value) pairs in order. A key may repeat, and an indented line continues a value."""
    entries: list[tuple[str, str]] = []
    for line in parse_header_lines(cypher):
        if line.is_indented and entries:
            key, value = entries[-1]
            entries[-1] = key, f"{value} {line.comment}"
        else:
            entries.append((line.key, line.value))
    return [(key, value) for key, value in entries if key]


def strip_header(cypher: str) -> str:
    """Return `cypher` from the first line of its statement on."""
    return "\n".join(cypher.split("\n")[len(parse_header_lines(cypher)) :])
