"""Formatting that the reports of several analyses share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from explorer.output.report import Diagnostic, Link, ReportBlock, TextLine


class ModuleResult(Protocol):
    @property
    def module(self) -> int: ...


Result = TypeVar("Result", bound=ModuleResult)


def build_module_sections(
    results: Sequence[Result], build_section: Callable[[Result], Iterable[ReportBlock | str]]
) -> list[ReportBlock]:
    """Return the blocks of each result, under a heading if there are several. A string becomes a line of its module."""
    blocks: list[ReportBlock] = []
    for result in results:
        if len(results) > 1:
            blocks += [*([TextLine("")] if blocks else []), TextLine(f"Module {result.module}", is_heading=True)]
        blocks += (
            TextLine(block, Link(result.module)) if isinstance(block, str) else block for block in build_section(result)
        )
    return blocks


def create_link(module: int, line: int | None, function: str | None) -> Link:
    """Return a link to `line` or, in IR without lines, to `function`."""
    return Link(module, str(line) if line else f"@{function}")


def list_diagnostics(module: int, note: str | None, error: str | None = None) -> list[Diagnostic]:
    notes = [Diagnostic(module, "note", note)] if note else []
    return notes + ([Diagnostic(module, "error", error)] if error else [])


def format_amount(value: float | str | None, bound: str | None = "exact", missing_text: str = "unknown") -> str:
    """Format a number or a formula, prefixed with its `bound` unless that is "exact"."""
    if value is None:
        return missing_text
    text = f"{value:,}" if isinstance(value, int) else str(value)
    return text if bound == "exact" else f"{bound} {text}"


def format_omitted_steps(count: int) -> list[str]:
    """Return the placeholder for `count` omitted functions of a call chain, or nothing if `count` is 0."""
    return [f"({count:,} more)"] if count else []
