"""The header lines that MLIR's pass manager prints before a dump, in the syntax of every version."""

import re
from dataclasses import dataclass

from explorer.loader.logs.splitter import DumpHeader, LogFormat, find_line_start
from explorer.loader.readers.mlir.attributes import unquote_string

_HEADER = re.compile(r"IR Dump (Before|After) ([^\n]*)")
_OPENING_DELIMITER = re.compile(r"(?:(?!//).)*?(?:// ?-+// |(?:// )?\*\*\* )")
_CLOSING_DELIMITER = re.compile(r" ?(?://-+ ?//|\*\*\*)")
_TARGET = re.compile(r" \('([^']*)' operation(?:: @(.*))?\)$")
_TITLE = re.compile(r"(.*?)( Failed)?(?: \(([\w.-]*)(?:\{.*\})?\)|: ([\w.-]*)(?:[{(].*)?)?( Failed)?")


@dataclass(frozen=True)
class PassManagerHeader(DumpHeader):
    """A parsed header. `flag` is the pass's command-line name.

    With `--mlir-print-ir-module-scope`, `target` is the op name and the symbol name of the op that the pass ran on.
    """

    flag: str | None
    has_failed: bool
    target: tuple[str, str | None] | None


def _has_opening_delimiter(match: re.Match[str]) -> bool:
    """Return whether the delimiter precedes `match` and is not quoted in a comment, such as a `CHECK` line."""
    return _OPENING_DELIMITER.fullmatch(match.string, find_line_start(match), match.start()) is not None


def _parse_header(match: re.Match[str], _section_end: int) -> PassManagerHeader:
    title, target = _CLOSING_DELIMITER.sub("", match[2]).strip(), None
    if target_match := _TARGET.search(title):
        op_name, symbol_name = target_match.groups()
        title, target = title[: target_match.start()], (op_name, symbol_name and unquote_string(symbol_name))
    title_match = _TITLE.fullmatch(title)
    assert title_match
    pass_name, failed_before_flag, parenthesized_flag, colon_flag, failed_after_flag = title_match.groups()
    return PassManagerHeader(
        when=match[1].lower(),
        pass_name=pass_name,
        flag=parenthesized_flag or colon_flag or None,
        has_failed=bool(failed_before_flag or failed_after_flag),
        target=target,
    )


LOG_FORMAT = LogFormat(_HEADER, _parse_header, is_header=_has_opening_delimiter)
