"""The `PLACE` syntax: a program name, a colon and a node selector."""

import re
from dataclasses import dataclass

_NUMBER = r"\d{1,18}"
_SELECTOR = re.compile(
    rf"""(?P<line>{_NUMBER})(?::(?P<value_on_line>%[^:]+))?
      | @(?P<function>"[^"]*"|.+?)(?::(?P<value_in_function>%[^:]+)|:\#(?P<magic_in_function>{_NUMBER}))?
      | (?P<value>%[^:]+)
      | \#(?P<magic>{_NUMBER})
      | (?P<loc>.+?:{_NUMBER}(?::{_NUMBER})?)""",
    re.VERBOSE | re.DOTALL,
)
PLACE_SYNTAX = "PROGRAM:LINE, PROGRAM:@function, PROGRAM:@function:%value, PROGRAM:#magic or PROGRAM:kernels.py:54"


@dataclass(frozen=True)
class NodeSelector:
    """The part of a `PLACE` after the program. `loc` is a source location in the kernel, such as `kernels.py:54`."""

    text: str
    line: int | None = None
    function: str | None = None
    value: str | None = None
    magic: int | None = None
    loc: str | None = None


def parse_selector(text: str) -> NodeSelector | None:
    """Return the selector that `text` spells, or None if `text` is not a valid selector."""
    if not (match := _SELECTOR.fullmatch(text)):
        return None
    line, magic = match["line"], match["magic"] or match["magic_in_function"]
    function = match["function"] and match["function"].removeprefix('"').removesuffix('"')
    value = match["value_on_line"] or match["value_in_function"] or match["value"]
    return NodeSelector(text, int(line) if line else None, function, value, int(magic) if magic else None, match["loc"])


def split_place(place: str) -> list[tuple[str, str]]:
    """Return each valid (program, selector) split of `place`, longest program first. A path may contain colons."""
    colon_indices = [index for index, character in enumerate(place) if character == ":" and index]
    splits = [(place[:index], place[index + 1 :]) for index in reversed(colon_indices)]
    return [(program, selector) for program, selector in splits if parse_selector(selector)]


def format_place(program: str, line: int | None, magic: int | None = None, function: str | None = None) -> str:
    """Return the `PLACE` of a node: its `line` if it has one, and otherwise its `function` and `magic`."""
    if line is not None:
        return f"{program}:{line}"
    function_suffix = f":@{function}" if function else ""
    magic_suffix = f":#{magic}" if magic is not None else ""
    return f"{program}{function_suffix}{magic_suffix}"
