"""Classify the SSA values in an op's text as operands or as region arguments that the op binds."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from explorer.loader.readers.mlir.attributes import Attributes, parse_dictionary
from explorer.loader.readers.mlir.signatures import parse_type
from explorer.loader.readers.mlir.tokens import NO_TOKEN, Token, TokenKind, Tokens, get_token, iter_value_tokens


class SlotRole(Enum):
    """Whether a value in an op's text is a use or a definition."""

    USED = auto()
    REPEATED = auto()  # A use, unless the op has already used this value.
    BOUND = auto()
    BOUND_IF_NEW = auto()  # The syntax is ambiguous: a use if the name is in scope, and otherwise a definition.


class ValueSlot(NamedTuple):
    """One occurrence of an SSA value in an op's text."""

    number: int  # The index into `ParsedOp.values`.
    role: SlotRole
    region: int  # The index of the region that the value precedes in the text.
    clause: str  # The text before the outermost brackets around the value, such as `outs`.
    type: str | None
    attributes: Attributes
    location_slot: int | None  # The index of the value's location in `ParsedOp.locations`.
    captured_slot: int | None = None  # In `%outer as %inner`, the `number` of the outer value.


def parse_argument_slots(tokens: Tokens) -> list[ValueSlot]:
    """Return the values of a function signature or a block label, which are all bound."""
    return [_create_slot(siblings, index, SlotRole.BOUND, 0, "") for siblings, index, _ in _walk_values(tokens)]


def parse_custom_slots(tokens: Tokens, *, repeats_indices: bool) -> list[ValueSlot]:
    """Return the values in the custom syntax after an op's name, in source order."""
    region_starts = [token.start for token in tokens if token.kind is TokenKind.REGION]
    has_arrow = any(token.text == "->" for token in tokens)
    binding_groups = {id(token) for index, token in enumerate(tokens) if _is_binding_group(tokens, index)}
    clauses = {id(token): get_token(tokens, index - 1).text for index, token in enumerate(tokens)}
    slots = []
    for siblings, index, groups in _walk_values(tokens):
        value = siblings[index]
        region = sum(start < value.start for start in region_starts)
        outermost, innermost = (groups[0], groups[-1]) if groups else (NO_TOKEN, NO_TOKEN)
        is_tied_result = has_arrow and (
            get_token(siblings, index - 1).text in ("->", "in")
            or (clauses.get(id(innermost)) == "->" and get_token(siblings, index + 1).text != ":")
        )
        if is_tied_result or (repeats_indices and outermost.is_group("[")):
            role = SlotRole.REPEATED
        elif region == len(region_starts):
            role = SlotRole.USED
        elif _is_bound(siblings, index, region) or id(innermost) in binding_groups:
            role = SlotRole.BOUND
        else:
            role = SlotRole.BOUND_IF_NEW
        slots.append(_create_slot(siblings, index, role, region, clauses.get(id(outermost), "")))
    return slots


def parse_successors(tokens: Tokens) -> list[tuple[str, list[int]]]:
    """Return the label of each successor block, in source order, with the slot numbers of its operands."""
    successors = []
    worklist = [tokens]
    while worklist:
        siblings = worklist.pop()
        for index, token in enumerate(siblings):
            if token.kind is TokenKind.LABEL:
                next_token = get_token(siblings, index + 1)
                operands = iter_value_tokens([next_token] if next_token.is_group("(") else [])
                successors.append((token.start, token.text, [operand.slot for operand in operands]))
            elif token.kind is TokenKind.GROUP and token.source.find("^", token.start, token.end) >= 0:
                worklist.append(token.items)
    return [(label, slots) for _, label, slots in sorted(successors)]


def _walk_values(tokens: Tokens) -> Iterator[tuple[Tokens, int, tuple[Token, ...]]]:
    """Yield each value as its sibling tokens, its index among them, and its outermost and innermost groups."""
    worklist: list[tuple[Tokens, int, tuple[Token, ...]]] = [(tokens, 0, ())]
    while worklist:
        siblings, start, groups = worklist.pop()
        for index in range(start, len(siblings)):
            token = siblings[index]
            if token.kind is TokenKind.VALUE:
                yield siblings, index, groups
            elif token.kind is TokenKind.GROUP and token.contains_values:
                worklist += [(siblings, index + 1, groups), (token.items, 0, (*groups[:1], token))]
                break


def _is_bound(siblings: Tokens, index: int, region: int) -> bool:
    """Return whether the value is in `%v = …`, in `… as %v`, or in `%v : T` after the first region."""
    has_location = get_token(siblings, index + 1).kind is TokenKind.LOCATION
    next_text = get_token(siblings, index + 1 + has_location).text
    return next_text == "=" or get_token(siblings, index - 1).text == "as" or (region > 0 and next_text == ":")


def _is_binding_group(tokens: Tokens, index: int) -> bool:
    """Return whether this is `(%i, %j) = …`, `(%i) : T = …`, `(%i) in …`, or `(%a: T) {` after no keyword."""
    group, previous_token, next_token = tokens[index], get_token(tokens, index - 1), get_token(tokens, index + 1)
    if not group.is_group("(") or previous_token.text == "->" or any(item.text == "=" for item in group.items):
        return False
    if next_token.text in ("=", "in"):
        return True
    # With a function type, as in `(%a) : (T) -> U = (%b: V) {`, the group holds operands.
    has_value_type = next_token.text == ":" and not get_token(tokens, index + 2).is_group("(")
    if has_value_type and get_token(tokens, parse_type(tokens, index + 2)[1]).text == "=":
        return True
    is_typed = get_token(group.items, 1).text == ":"
    follows_keyword = previous_token.kind in (TokenKind.WORD, TokenKind.NONE)  # NONE: it follows the op's name.
    return next_token.kind is TokenKind.REGION and is_typed and not follows_keyword


def _create_slot(siblings: Tokens, index: int, role: SlotRole, region: int, clause: str) -> ValueSlot:
    """Return the slot of the value at `index`, with the type, attributes and location that follow it."""
    type_text, end = None, index + 1
    if role in (SlotRole.BOUND, SlotRole.BOUND_IF_NEW) and get_token(siblings, end).text == ":":
        type_text, end = parse_type(siblings, end + 1)
        # In `%a -> %x, %b -> %y : T, U`, the type list covers all the values, so the last value has the last type.
        while get_token(siblings, end).text == "," and (next_type := parse_type(siblings, end + 1))[1] > end + 1:
            type_text, end = next_type
    attributes: Attributes = {}
    while get_token(siblings, end).is_group("{") and end > index + 1:
        attributes |= parse_dictionary(siblings[end]) or {}
        end += 1
    location_slot = siblings[end].slot if get_token(siblings, end).kind is TokenKind.LOCATION else None
    is_capture = get_token(siblings, index - 1).text == "as" and get_token(siblings, index - 2).kind is TokenKind.VALUE
    captured_slot = siblings[index - 2].slot if is_capture else None
    return ValueSlot(siblings[index].slot, role, region, clause, type_text, attributes, location_slot, captured_slot)
