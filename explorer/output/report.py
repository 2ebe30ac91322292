"""The presentation of an analysis's results, which the CLI and the web UI both render."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from explorer.output.exit_status import ExitStatus
from explorer.output.source_lines import print_lines
from explorer.output.tabular import format_table, has_content


@dataclass(frozen=True)
class Link:
    """The module that a line or row describes, and optionally a node selector in it, such as `80` or `@main`."""

    module: int
    selector: str | None = None


@dataclass(frozen=True)
class TextLine:
    """One line of prose. An empty one separates blocks in a terminal."""

    text: str
    link: Link | None = None
    is_heading: bool = False


@dataclass(frozen=True)
class ReportRow:
    cells: Sequence[object]
    link: Link | None = None


@dataclass(frozen=True)
class ReportTable:
    """`numeric_columns` are aligned as numbers even if their cells are strings."""

    columns: Sequence[str]
    rows: Sequence[ReportRow]
    numeric_columns: Sequence[str] = ()

    def drop_empty_columns(self) -> "ReportTable":
        indices = [index for index in range(len(self.columns)) if has_content(row.cells[index] for row in self.rows)]
        rows = [replace(row, cells=[row.cells[index] for index in indices]) for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in indices], rows=rows)


ReportBlock = TextLine | ReportTable


@dataclass(frozen=True)
class Diagnostic:
    """A message about one module. An error means that the compiler's pass would fail."""

    module: int
    severity: Literal["note", "error"]
    message: str


@dataclass(frozen=True)
class Report:
    """`blocks` are for people. `csv_rows` are flat dictionaries or dataclasses, which are iterated at most once.

    `csv_columns` defaults to all their keys. `status` is the command's exit status unless there are `errors`.
    """

    blocks: Sequence[ReportBlock]
    csv_rows: Iterable[Any] = field(repr=False)
    csv_columns: Sequence[str] | None = field(default=None, repr=False)
    diagnostics: Sequence[Diagnostic] = ()
    status: ExitStatus = field(default=ExitStatus.SUCCESS, repr=False)

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error"]


def print_report(report: Report) -> None:
    """Print the blocks to standard output."""
    print_lines(
        block.text
        if isinstance(block, TextLine)
        else format_table(block.columns, [row.cells for row in block.rows], block.numeric_columns)
        for block in report.blocks
    )
