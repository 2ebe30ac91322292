"""Printing slices and paths as source lines."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from explorer.output.phrases import format_names
from explorer.output.source_lines import print_lines

if TYPE_CHECKING:
    from explorer.queries.dependence.results import DependenceStep

_MIN_TEXT_WIDTH = 60


def print_slice(steps: Sequence["DependenceStep"]) -> None:
    """Print each source line of a slice once, grouped by function. `>` marks the criterion, and `?` a possible step."""
    formatter, lines = _StepFormatter(steps), list[str]()
    groups: list[list[DependenceStep]] = []
    for (function, _), unit_steps in groupby(steps, attrgetter("function", "owner")):
        # Consecutive unnamed module-level ops form one group.
        if function or not groups or groups[-1][0].function:
            groups.append([])
        groups[-1] += unit_steps
    for group in groups:
        lines += ([""] if lines else []) + ([f"@{group[0].function}"] if group[0].function else [])
        if group[-1].line is None and group[0].line is None:
            lines += [formatter.format_step(step, _get_marker(step)) for step in group if _is_displayed(step)]
        else:
            lines += _format_source_lines(formatter, group)
    print_lines(lines)


def print_path(steps: Sequence["DependenceStep"]) -> None:
    """Print a path, with the kind of dependence on each step that is not reached through an operand."""
    formatter, lines, previous = _StepFormatter(steps), list[str](), None
    for step in steps:
        if step.function and (not previous or previous.owner != step.owner):
            lines.append(f"@{step.function}")
        via = step.via if step.via not in (None, "operand") else None
        is_duplicate = previous and step.line and previous.line == step.line and not via
        if not is_duplicate and (via or _is_displayed(step)):
            value_name = step.name if step.kind != "op" and step.line else None
            lines.append(
                formatter.format_step(
                    step, " ", ", ".join(filter(None, [via and f"{'possibly ' * step.possible}via {via}", value_name]))
                )
            )
        previous = step
    print_lines(lines)


def _get_marker(step: "DependenceStep") -> str:
    return ">" if step.start else "?" if step.possible else " "


def _is_displayed(step: "DependenceStep") -> bool:
    """Return False for a result in IR without lines, because its op's text already names it."""
    return step.line is not None or step.start or (step.text is not None and step.kind in ("op", "argument", "buffer"))


def _format_source_lines(formatter: "_StepFormatter", steps: list["DependenceStep"]) -> list[str]:
    """Return the steps without a line, followed by one entry for each line in ascending order."""
    unnumbered, marked_lines, texts = [], set(), dict[int, str]()
    possible_lines = {step.line for step in steps if step.possible and step.line}
    possible_lines -= {step.line for step in steps if not step.possible} if possible_lines else set()
    values_by_line: defaultdict[int, list[DependenceStep]] = defaultdict(list)
    for step in steps:
        if not (line := step.line):
            unnumbered.append(formatter.format_step(step))
        elif step.kind == "op":
            texts[line] = formatter.format_step(step)
        else:
            values_by_line[line].append(step)
        if step.start and line:
            marked_lines.add(line)
    # These lines are in the slice only for some of the values that they define, so name those.
    for line in values_by_line.keys() - texts.keys():
        values = values_by_line[line]
        texts[line] = formatter.format_step(values[0], " ", format_names([value.name or "" for value in values]))
    for marker, lines in (("?", possible_lines), (">", marked_lines)):
        for line in lines:
            texts[line] = marker + texts[line][1:]
    return unnumbered + [texts[line] for line in sorted(texts)]


class _StepFormatter:
    def __init__(self, steps: Sequence["DependenceStep"]) -> None:
        self._number_width = len(str(max(filter(None, map(attrgetter("line"), steps)), default="")))
        # Lines are truncated to the width of a terminal, but not in a pipe.
        self._terminal_width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None

    def format_step(self, step: "DependenceStep", marker: str = " ", annotation: str = "") -> str:
        text = f"{marker} {str(step.line or '').rjust(self._number_width)} {step.text or step.name}"
        if not (annotation or step.loc or self._terminal_width):
            return text
        location = step.loc and " from ".join(
            PurePosixPath(loc).name if self._terminal_width else loc for loc in (step.loc, step.outer_loc) if loc
        )
        comment = "  // " + "; ".join(filter(None, [annotation, location])) if annotation or location else ""
        if self._terminal_width and len(text) > (width := max(self._terminal_width - len(comment), _MIN_TEXT_WIDTH)):
            text = text[: width - 1] + "…"
        return text + comment
