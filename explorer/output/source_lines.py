"""Printing lines of text and numbered source."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from explorer.core.streams import escape_control_characters, write_stdout
from explorer.output.tabular import TableText

if TYPE_CHECKING:
    from explorer.source.lines import Line


def print_lines(lines: Iterable[str]) -> None:
    """Print each item on one line, except for tables. Escaping line breaks keeps a name from forging output."""
    escaped = (
        line.replace("\n", "\\n") if "\n" in line and not isinstance(line, TableText) else line for line in lines
    )
    write_stdout(escape_control_characters("\n".join([*escaped, ""])))


def print_source(lines: Sequence["Line"], *, with_numbers: bool = True) -> None:
    """Print source lines, with `>` at the marked ones and `⋮` where lines are omitted."""
    width = max((len(str(line.line)) for line in lines if line.line), default=0)
    if not with_numbers or not width:
        print_lines(line.text for line in lines)
        return
    output_lines = []
    for previous, line in zip([None, *lines], lines, strict=False):
        if previous and (previous.line or 0) + 1 != line.line:
            output_lines.append(f"  {'⋮':>{width}}")
        output_lines.append(f"{'>' if line.marked else ' '} {line.line or '':>{width}}  {line.text}".rstrip())
    print_lines(output_lines)
