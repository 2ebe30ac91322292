"""Remove the output that is captured together with IR. Every function preserves line numbers."""

import re

_SEVERITY = re.compile(r"(?:warning|error|remark|note): ")
_DIAGNOSTIC = re.compile(r"(?:(?!//)[^\s\"%][^\n\"]*?:\d+(?::\d+)?: |loc\(.*?\): )?(?:warning|error|remark|note): ")
_TIMESTAMP = re.compile(r"^\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.,\d]*Z?\]?(?: |$)", re.MULTILINE)
_CARET_LINE = re.compile(r"[\s~]*\^[\s~]*")


def strip_timestamps(text: str) -> str:
    """Remove the timestamp that a CI service prefixes to each line, provided that the first line has one."""
    return _TIMESTAMP.sub("", text) if _TIMESTAMP.match(text) else text


def strip_diagnostics(text: str) -> str:
    """Blank each compiler diagnostic, including the source line or op that it quotes, which would parse as IR."""
    if not any(f"{severity}: " in text for severity in ("warning", "error", "remark", "note")):
        return text
    lines = text.split("\n")
    index = 0
    while index < len(lines):
        line, end = lines[index], index + 1
        if _SEVERITY.search(line) and _DIAGNOSTIC.match(line):
            if end + 1 < len(lines) and _CARET_LINE.fullmatch(lines[end + 1]):
                end += 2
            elif "see current operation:" in line:
                end = _find_quoted_op_end(lines, index)
            lines[index:end] = [""] * (end - index)
        index = end
    return "\n".join(lines)


def _find_quoted_op_end(lines: list[str], index: int) -> int:
    """Return the index of the line after the op that the diagnostic at `index` quotes."""
    # An op with regions starts on a separate line, and ends at the first unindented line that opens no region.
    if lines[index].rstrip().endswith("operation:"):
        index += 1
    while index < len(lines) and (lines[index].endswith("{") or lines[index].startswith((" ", "^"))):
        index += 1
    return min(index + 1, len(lines))
