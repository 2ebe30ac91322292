"""Blanking everything but the ops in raw MLIR text. Every character keeps its offset."""

import re
from dataclasses import dataclass
from itertools import accumulate

from explorer.core.files import TERMINAL_ESCAPE, detect_line_separator, normalize_text
from explorer.loader.logs.preprocess import strip_diagnostics
from explorer.loader.readers.mlir.masking import STRING
from explorer.loader.readers.mlir.parser import MLIRParser
from explorer.loader.source_map import Span

_STRING_OR_COMMENT = re.compile(rf"({STRING})|//.*")
_BLANKED_CHARACTER = re.compile("[\r\ufeff\x00-\x03]")


@dataclass(frozen=True)
class MaskedSource:
    """`top_level_spans` has the whole lines of each outermost op, without the final line terminator.

    Ops that share a line share a span.
    """

    text: str
    top_level_spans: list[Span]


def mask_source(raw_text: str, parser: MLIRParser, display_name: str) -> MaskedSource:
    """Replace aliases, resources, comments, diagnostics, log lines and terminal escapes by spaces."""
    lines = raw_text.split(detect_line_separator(raw_text))
    parsed_text = strip_diagnostics(normalize_text(raw_text))
    line_ranges: list[tuple[int, int]] = []
    for op in parser.parse_text(parsed_text, display_name, 0).ops:
        first_line = line_ranges.pop()[0] if line_ranges and line_ranges[-1][1] >= op.line else op.line
        line_ranges.append((first_line, op.end_line))
    parsed_lines = parsed_text.split("\n")
    op_lines = {index for first, last in line_ranges for index in range(first, last + 1) if parsed_lines[index]}
    text = "\n".join(line if index in op_lines else " " * len(line) for index, line in enumerate(lines))
    text = _BLANKED_CHARACTER.sub(" ", TERMINAL_ESCAPE.sub(lambda escape: " " * len(escape[0]), text))
    if "//" in text:
        text = _STRING_OR_COMMENT.sub(lambda match: match[1] or " " * len(match[0]), text)
    line_starts = [int(raw_text.startswith("\ufeff")), *accumulate(len(line) + 1 for line in lines)]
    spans = [
        Span(line_starts[first], line_starts[last + 1] - 1 - lines[last].endswith("\r")) for first, last in line_ranges
    ]
    return MaskedSource(text, spans)
