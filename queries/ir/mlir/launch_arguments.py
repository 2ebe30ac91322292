"""Which operands of a kernel launch are the kernel's arguments, from its custom syntax."""

import re
from collections.abc import Sequence

_VALUE = re.compile(r"%[\w$.-]+(?:#\d+)?")
_TOKEN = re.compile(rf"{_VALUE.pattern}|[][(){{}}<>,]")
# `args(…)`, `@kernel[workload](…)`, or `<<<grid>>>(…)`.
_ARGUMENT_LIST = re.compile(r"(?:\bargs|@[\w$.-]+(?:\[[^\]]*\])?|>>>)\s*\(")
_BINDING = re.compile(r"\b(?:ro|wo|rw) %")
_BINDING_TYPE = "!stream.binding"


def find_launch_arguments(text: str, operand_count: int, parameter_types: Sequence[str | None]) -> list[int] | None:
    """Return the operand number of each kernel argument, or None for generic syntax and for unexpected text."""
    if text.startswith("%"):
        text = text.partition("=")[2].lstrip()
    numbers = {match.start(): number for number, match in enumerate(_VALUE.finditer(text))}
    if text.startswith('"') or len(numbers) != operand_count:
        return None
    match = _ARGUMENT_LIST.search(text)
    arguments = [numbers[offset] for offset in _list_item_offsets(text, match.end())] if match else []
    if not (bindings := [numbers[binding.end() - 1] for binding in _BINDING.finditer(text)]):
        return arguments
    # Bindings are listed apart from the other arguments, although the kernel's parameters interleave them.
    if (len(bindings), len(bindings) + len(arguments)) != (parameter_types.count(_BINDING_TYPE), len(parameter_types)):
        return None
    return [(bindings if type_text == _BINDING_TYPE else arguments).pop(0) for type_text in parameter_types]


def _list_item_offsets(text: str, start: int) -> list[int]:
    """Return the offset of the first value in each item of the parenthesized list that continues at `start`."""
    offsets, depth, is_item_start = [], 0, True
    for token in _TOKEN.finditer(text, start):
        if token[0] in "([{<":
            depth += 1
        elif token[0] in ")]}>":
            depth -= 1
            if depth < 0:
                break
        elif token[0] == ",":
            is_item_start |= not depth
        elif is_item_start and not depth:
            offsets.append(token.start())
            is_item_start = False
    return offsets
