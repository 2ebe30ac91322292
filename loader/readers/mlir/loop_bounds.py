"""Extract the `lower`, `upper` and `step` properties of a loop from its text.

Each property has one entry per dimension: a number, `#k` for the loop's operand k, or `?` for anything else.
"""

import re
from collections.abc import Sequence

from explorer.loader.dialects.op_semantics import OpSemantics
from explorer.loader.readers.mlir.attributes import Attributes
from explorer.loader.readers.mlir.bindings import SlotRole, ValueSlot
from explorer.loader.readers.mlir.op_attributes import DYNAMIC_SIZE
from explorer.loader.readers.mlir.tokens import TokenKind, Tokens, get_token, split_tokens
from explorer.loader.records import Properties

_BOUND_PROPERTIES = ("lower", "upper", "step")
_CONSTANT_MAP = re.compile(r"affine_map<\(\)(?:\[\])? ?-> ?\((-?\d+(?:, ?-?\d+)*)\)>")


def parse_custom_bounds(tokens: Tokens, slots: Sequence[ValueSlot]) -> Properties:
    """Return the bounds in `%i = A to B step C` or `(%i) in (B)`. Each of A, B and C may be a parenthesized list."""
    operand_slots = [slot.number for slot in slots if slot.role is not SlotRole.BOUND]
    operand_references = {slot_number: f"#{operand}" for operand, slot_number in enumerate(operand_slots)}
    bounds: dict[str, list[str]] = {}  # By the keyword that precedes them.
    for index, token in enumerate(tokens):
        if token.text in ("=", "to", "in", "step") and token.text not in bounds:
            next_token = get_token(tokens, index + 1)
            if next_token.is_group("(") and next_token.items:
                entries = split_tokens(split_tokens(next_token.items, ":")[0])
            else:
                # Only one token: the operands after an affine map, `max` or `min` are not the bound itself.
                entries = [[next_token]]
            bounds[token.text] = [_parse_bound(entry, operand_references) for entry in entries]
    upper = bounds.get("to") or (bounds.get("in") if get_token(tokens, 0).is_group("(") else None)
    if not upper:
        return {}
    return _to_bound_properties([bounds.get("=", ["0"] * len(upper)), upper, bounds.get("step", ["1"] * len(upper))])


def parse_generic_bounds(
    semantics: OpSemantics, attributes: Attributes, operand_count: int, result_count: int
) -> Properties:
    """Return the bounds of a loop in generic form, from the operands or attributes that `semantics.bounds` names."""
    if len(semantics.bounds) == 1:
        sizes = [operand_count // 3] if semantics.bounds == ["all"] else attributes.get("operandSegmentSizes")
        rank = sizes[0] if isinstance(sizes, list) and sizes else 1
        if not isinstance(rank, int) or not 0 < 3 * rank <= operand_count:
            return {}
        return _to_bound_properties([[f"#{segment * rank + index}" for index in range(rank)] for segment in range(3)])
    bounds = [_parse_attribute_bound(attributes.get(name)) for name in semantics.bounds]
    # A dynamic entry of a static list takes the next operand.
    dynamic_operands = iter(range(operand_count - result_count))
    return _to_bound_properties([[entry or f"#{next(dynamic_operands, '?')}" for entry in bound] for bound in bounds])


def add_inclusive_flag(properties: Properties, semantics: OpSemantics, attributes: Attributes) -> Properties:
    """Return `properties` with `inclusive` set if the upper bounds are inclusive.

    If only some dimensions are inclusive, the bounds are unknown and are removed.
    """
    setting = semantics.inclusive
    inclusive = attributes.get(setting, False) if isinstance(setting, str) else setting
    flags = inclusive if isinstance(inclusive, list) else [inclusive]
    if all(flag in (False, 0) for flag in flags):
        return properties
    if all(flag in (True, 1) for flag in flags):
        return properties | {"inclusive": True}
    return {name: value for name, value in properties.items() if name not in _BOUND_PROPERTIES}


def _parse_bound(tokens: Tokens, operand_references: dict[int, str]) -> str:
    first = get_token(tokens, 0)
    if first.text == "symbol" and len(tokens) == 2:
        return _parse_bound(tokens[1].items, operand_references) if len(tokens[1].items) == 1 else "?"
    if get_token(tokens, 1).text not in ("", ":"):
        return "?"
    if first.kind is TokenKind.NUMBER:
        return first.text
    return operand_references.get(first.slot, "?") if first.kind is TokenKind.VALUE else "?"


def _parse_attribute_bound(value: object) -> list[str]:
    """Return one entry per dimension. The entry is empty where an operand supplies the bound."""
    if isinstance(value, int):
        return [str(value)]
    if isinstance(value, list):
        return ["" if entry == DYNAMIC_SIZE else str(entry) for entry in value]
    match = _CONSTANT_MAP.fullmatch(str(value))
    return match[1].replace(" ", "").split(",") if match else ["?"]


def _to_bound_properties(bounds: list[list[str]]) -> Properties:
    if len(bounds) != 3:
        return {}
    # A bound with more entries than there are steps is a maximum or a minimum.
    rank = len(bounds[2])
    return {
        name: bound if len(bound) == rank else ["?"] * rank
        for name, bound in zip(_BOUND_PROPERTIES, bounds, strict=True)
    }
