"""Split a pass log into one section for each dump, and skip the dumps that are truncated.

A reader describes its headers with a `LogFormat`, and passes its completeness test to `parse_complete_dumps`.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, TypeVar

from explorer.core.errors import InputError
from explorer.core.files import InputFile
from explorer.loader.logs.preprocess import strip_timestamps
from explorer.loader.records import Warn


@dataclass(frozen=True)
class DumpHeader:
    """The fields that every header has. `when` is "before" or "after". A reader may add fields in a subclass."""

    when: str
    pass_name: str


HeaderT = TypeVar("HeaderT", bound=DumpHeader)
DumpT = TypeVar("DumpT")


@dataclass(frozen=True)
class LogFormat(Generic[HeaderT]):
    """The syntax of one compiler's dump headers.

    `header_pattern` may start anywhere in a line, and must match up to the end of that line.
    `parse_header` receives a match and the offset at which its section ends, since a header may span several lines.
    `is_header` rejects matches by their context, which keeps the pattern fast to search for.
    """

    header_pattern: re.Pattern[str]
    parse_header: Callable[[re.Match[str], int], HeaderT]
    is_header: Callable[[re.Match[str]], bool] = lambda match: True
    allows_timestamps: bool = True


@dataclass(frozen=True, eq=False)
class LogSection(Generic[HeaderT]):
    """The lines from one header up to the next, so possibly other output too.

    `start`, `body_start` and `end` are offsets in `log_text`, the preprocessed text that all sections of a file share.
    `line` and `end_line` are inclusive line numbers in `file`.
    """

    file: InputFile
    header: HeaderT
    log_text: str
    start: int
    body_start: int
    end: int
    line: int
    end_line: int

    @property
    def text(self) -> str:
        """The section, including its header line."""
        return self.log_text[self.start : self.end]

    @property
    def body(self) -> str:
        """The section from the newline that ends its header line, so that it also starts on `line`."""
        return self.log_text[self.body_start : self.end]


def split_log(file: InputFile, log_format: LogFormat[HeaderT]) -> list[LogSection[HeaderT]]:
    """Return a section for each header in `file`, in order. Text before the first header is ignored."""
    text = strip_timestamps(file.text) if log_format.allows_timestamps else file.text
    matches = [match for match in log_format.header_pattern.finditer(text) if log_format.is_header(match)]
    if not matches:
        return []
    starts = [find_line_start(match) for match in matches]
    sections, line = [], 1 + text.count("\n", 0, starts[0])
    for match, (start, end) in zip(matches, pairwise([*starts, len(text)]), strict=True):
        next_line = line + text.count("\n", start, end)
        end_line = next_line - 1 if text[end - 1] == "\n" else next_line
        header = log_format.parse_header(match, end)
        sections.append(LogSection(file, header, text, start, match.end(), end, line, end_line))
        line = next_line
    return sections


def find_line_start(match: re.Match[str]) -> int:
    """Return the offset of the line on which `match` starts."""
    return match.string.rfind("\n", 0, match.start()) + 1


def parse_complete_dumps(
    sections: Sequence[LogSection[HeaderT]], parse_dump: Callable[[LogSection[HeaderT]], DumpT | None], warn: Warn
) -> Iterator[DumpT]:
    """Lazily yield `parse_dump(section)` for each of `sections`, which must not be empty.

    `parse_dump` is the reader's completeness test: it returns None for a truncated dump, which is skipped with a
    warning. If every dump is truncated, this raises `InputError`.
    """
    has_complete_dump = False
    for section in sections:
        dump = parse_dump(section)
        if dump is None:
            message = f"the dump {section.header.when} {section.header.pass_name} is cut off, and was skipped"
            warn(section.file.display_name, section.line, message)
        else:
            has_complete_dump = True
            yield dump
    if not has_complete_dump:
        hint = "Capture the compiler's standard error too (2> or 2>&1), and let the compiler run to completion."
        raise InputError(sections[0].file.display_name, "this log has no complete dump.", hint, sections[0].line)
