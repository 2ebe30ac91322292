"""Derive an op's descriptor from its masked text. Ops that differ only in their value names share one descriptor."""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace

from xxhash import xxh3_64_intdigest

from explorer.loader.dialects.catalog import DialectCatalog
from explorer.loader.dialects.op_semantics import OpSemantics
from explorer.loader.property_values import to_property_value
from explorer.loader.readers.mlir.attributes import Attributes, unquote_string
from explorer.loader.readers.mlir.bindings import (
    SlotRole,
    ValueSlot,
    parse_argument_slots,
    parse_custom_slots,
    parse_successors,
)
from explorer.loader.readers.mlir.loop_bounds import add_inclusive_flag, parse_custom_bounds, parse_generic_bounds
from explorer.loader.readers.mlir.masking import LOCATION, NAME, STRING, elide_placeholders
from explorer.loader.readers.mlir.op_attributes import (
    collect_dictionary_entries,
    find_payload_op,
    parse_argument_attributes,
    parse_op_attributes,
)
from explorer.loader.readers.mlir.shapes import compute_type_properties
from explorer.loader.readers.mlir.signatures import (
    TypeList,
    extract_pointee_type,
    infer_result_types,
    parse_function_type,
    parse_type,
    parse_type_list,
)
from explorer.loader.readers.mlir.tokens import (
    SYMBOL,
    Token,
    TokenKind,
    Tokens,
    get_source_text,
    get_token,
    iter_value_tokens,
    split_tokens,
    tokenize_text,
)
from explorer.loader.records import NodeTemplate, Properties

SymbolPath = tuple[str, ...]  # ("a", "b") for `@a::@b`.

_MAX_RESULT_COUNT = 2**20
_MAX_OP_NAME_CHARACTERS = 2000  # Neo4j cannot index much longer strings.
_SYMBOL_USE = re.compile(rf"{STRING}|({SYMBOL})")
_SYMBOL_COMPONENT = re.compile(rf"@({NAME}|{STRING})")
# Matches the text that a fingerprint ignores, except for the groups, which it keeps.
_INSIGNIFICANT_TEXT = re.compile(rf"({STRING})|(\^){NAME}|[\s{LOCATION}]+")
_VISIBILITIES = ("public", "private", "nested")
_ROLE_LABELS = {"loop": "Loop", "call": "Call", "dispatch": "Call"}


@dataclass(slots=True)
class OpDescriptor:
    """Everything that follows from an op's masked text and its dialect data."""

    name: str
    semantics: OpSemantics
    is_generic: bool = False
    is_readable: bool = True
    result_counts: Sequence[int] = ()  # The number of results of each name before the `=`: 2 for `%a:2`.
    result_types: TypeList = field(default_factory=list)
    slots: Sequence[ValueSlot] = ()  # The values after the `=`.
    successors: Sequence[tuple[str, list[int]]] = ()
    effects: Sequence[str] | None = None
    writes: Sequence[int | str] = ()
    attributes: Attributes = field(default_factory=dict)
    argument_attributes: Sequence[Attributes] = ()
    is_function: bool = False
    defined_symbol: str | None = None
    symbols: Sequence[SymbolPath] = ()  # The symbols that the op refers to.
    target_symbol: SymbolPath | None = None  # The op's callee or global.
    uses_global: bool = False
    location_slot: int | None = None  # The index of the op's location in `ParsedOp.locations`.
    template: NodeTemplate = field(init=False)
    is_simple: bool = field(init=False)  # It has at most one result, and its slots are its operands, in order.


def create_op_descriptor(
    text: str, default_dialect: str | None, catalog: DialectCatalog, *, at_module_level: bool
) -> OpDescriptor:
    """Describe an op from its masked `text`, whose aliases must be expanded.

    `default_dialect` qualifies an op name that has no prefix. Text that is not an op gives an unreadable descriptor.
    """
    tokens = tokenize_text(text)
    result_counts, name_index = _parse_result_counts(tokens)
    name_token, tokens = get_token(tokens, name_index), tokens[name_index + 1 :]
    is_generic = name_token.kind is TokenKind.STRING and get_token(tokens, 0).is_group("(")
    is_readable = (is_generic or name_token.kind is TokenKind.WORD) and len(name_token.text) <= _MAX_OP_NAME_CHARACTERS
    if sum(result_counts) > _MAX_RESULT_COUNT:
        is_readable, result_counts = False, [1] * len(result_counts)
    name = _qualify_op_name(name_token, default_dialect, catalog) if is_readable else "unreadable"
    semantics = catalog.lookup_semantics(name)
    descriptor = OpDescriptor(name, semantics, is_generic, is_readable, result_counts)
    if not is_readable:
        tokens = [name_token, *tokens]
    if tokens and tokens[-1].kind is TokenKind.LOCATION:
        descriptor.location_slot, tokens = tokens[-1].slot, tokens[:-1]
    descriptor.attributes = parse_op_attributes(tokens, semantics, is_generic=is_generic) if is_readable else {}
    descriptor.successors = parse_successors(tokens) if "^" in text else ()
    descriptor.effects, descriptor.writes = semantics.select_effects(text)
    if is_generic:
        properties = _parse_generic_form(descriptor, tokens)
    else:
        properties = _parse_custom_form(descriptor, tokens, at_module_level)
    _parse_symbol_uses(descriptor, tokens)
    descriptor.template = _create_template(descriptor, properties | {"form": _compute_fingerprint(text)})
    descriptor.is_simple = (
        sum(result_counts) <= 1
        and all(slot.role is SlotRole.USED for slot in descriptor.slots)
        and (is_generic or not (semantics.operand_order or (semantics.interleaved and len(descriptor.slots) > 2)))
    )
    return descriptor


def parse_block_label(text: str) -> tuple[str, list[ValueSlot]]:
    """Return the block name and the arguments in the masked `text` of a label."""
    tokens = tokenize_text(text)
    return tokens[0].text, parse_argument_slots(tokens[1:])


def mark_unreadable(descriptor: OpDescriptor) -> OpDescriptor:
    """Return a copy for an op with unbalanced brackets or quotes. It keeps the values and discards the result types."""
    unreadable = replace(descriptor, is_readable=False, result_types=[None] * len(descriptor.result_types))
    unreadable.template = _create_template(unreadable, {"form": descriptor.template.properties["form"]})
    unreadable.is_simple = descriptor.is_simple
    return unreadable


def add_resource_digests(descriptor: OpDescriptor, digests: Sequence[str]) -> OpDescriptor:
    """Return a copy whose fingerprint also covers the `dense_resource` blobs that the op refers to."""
    template = descriptor.template
    fingerprint = _compute_fingerprint(repr([template.properties["form"], *digests]))
    result = copy(descriptor)
    result.template = NodeTemplate(template.labels, {**template.properties, "form": fingerprint})
    return result


def to_attribute_properties(attributes: Attributes) -> Properties:
    """Convert `attributes` to `attr_*` node properties."""
    return {
        f"attr_{to_property_value(name)}".replace("\0", "\\00"): to_property_value(value)
        for name, value in attributes.items()
    }


def _parse_result_counts(tokens: Tokens) -> tuple[list[int], int]:
    """Return the number of results of each name in `%a, %b:2 =`, and the index after the `=`."""
    counts, index = [], 0
    while get_token(tokens, index).kind is TokenKind.VALUE:
        count_text = get_token(tokens, index + 2).text
        has_count = get_token(tokens, index + 1).text == ":" and count_text.isdecimal() and len(count_text) < 10
        counts.append(int(count_text) if has_count else 1)
        index += 3 if has_count else 1
        if get_token(tokens, index).text == "=":
            return counts, index + 1
        if get_token(tokens, index).text != ",":
            break
        index += 1
    return [], 0


def _qualify_op_name(token: Token, default_dialect: str | None, catalog: DialectCatalog) -> str:
    name = unquote_string(token.text)
    if "." in name:
        return name
    if token.kind is TokenKind.STRING:
        return catalog.bare_names[name] if name in ("module", "func") else name
    return f"{default_dialect}.{name}" if default_dialect and name != "module" else catalog.bare_names.get(name, name)


def _parse_generic_form(descriptor: OpDescriptor, tokens: Tokens) -> Properties:
    """Fill in `descriptor` from generic syntax, and return any additional node properties."""
    semantics, attributes = descriptor.semantics, descriptor.attributes
    descriptor.slots = [
        ValueSlot(value.slot, SlotRole.USED, 0, "", None, {}, None) for value in iter_value_tokens(tokens)
    ]
    signature = parse_function_type(split_tokens(tokens, ":")[-1])
    result_count = sum(descriptor.result_counts)
    descriptor.result_types = signature[1] if signature and len(signature[1]) == result_count else [None] * result_count
    descriptor.is_readable = signature is not None
    if isinstance(name := attributes.get("sym_name"), str):
        descriptor.defined_symbol = name
        is_function_like = semantics.is_undescribed and "function_type" in attributes
        descriptor.is_function = semantics.role == "function" or is_function_like
        descriptor.argument_attributes = parse_argument_attributes(tokens)
    if semantics.role == "loop":
        return parse_generic_bounds(semantics, attributes, len(descriptor.slots), result_count)
    return {}


def _parse_custom_form(descriptor: OpDescriptor, tokens: Tokens, at_module_level: bool) -> Properties:
    """Fill in `descriptor` from custom syntax, and return any additional node properties."""
    semantics, attributes = descriptor.semantics, descriptor.attributes
    has_region = any(token.kind is TokenKind.REGION for token in tokens)
    may_define_symbol = (at_module_level or semantics.role == "function") and not descriptor.result_counts
    if may_define_symbol and not semantics.symbol and (index := _find_defined_symbol(tokens)) is not None:
        descriptor.defined_symbol = attributes["sym_name"] = _parse_symbol_path(tokens[index].text)[0]
        for token in tokens[:index]:
            if (keyword := unquote_string(token.text)) in _VISIBILITIES:
                attributes["sym_visibility"] = keyword
        has_signature = get_token(tokens, index + 1).is_group("(")
        is_function_like = semantics.is_undescribed and has_signature and has_region
        descriptor.is_function = semantics.role == "function" or is_function_like
        if descriptor.is_function and has_signature:
            attributes["function_type"] = _format_function_type(tokens[index + 1 :])
    elif isinstance(name := attributes.get("sym_name"), str):
        descriptor.defined_symbol = name
    if descriptor.is_function:
        slots = parse_argument_slots(tokens)
    else:
        slots = parse_custom_slots(tokens, repeats_indices=semantics.repeats_indices)
    if semantics.unwraps_arguments:
        slots = [slot._replace(type=slot.type and extract_pointee_type(slot.type)) for slot in slots]
    descriptor.slots = slots
    descriptor.result_types = infer_result_types(tokens, sum(descriptor.result_counts), semantics, bool(slots))
    properties = parse_custom_bounds(tokens, slots) if semantics.role == "loop" else {}
    if semantics.hidden_region and not has_region:
        properties["hidden_region"] = True
        if payload := find_payload_op(tokens):
            properties["payload"] = payload
    return properties


def _find_defined_symbol(tokens: Tokens) -> int | None:
    """Return the index of a non-nested symbol that only keywords precede."""
    for index, token in enumerate(tokens):
        if token.kind is TokenKind.SYMBOL:
            return index if "::" not in token.text or token.text.endswith('"') else None
        is_keyword = token.kind is TokenKind.WORD or unquote_string(token.text) in _VISIBILITIES
        if not is_keyword and not (token.is_group("(") and index and not token.contains_values):
            break
    return None


def _format_function_type(tokens: Tokens) -> str:
    """Return the function type of a signature: `(T) -> U` for `(%a: T) -> U`."""
    arguments = [split_tokens(argument, ":")[-1] if argument else [] for argument in split_tokens(tokens[0].items)]
    inputs = [parse_type(argument, 0)[0] or elide_placeholders(get_source_text(argument)) for argument in arguments]
    results = [text or "?" for text in parse_type_list(tokens, 2)[0]] if get_token(tokens, 1).text == "->" else []
    omits_parentheses = len(results) == 1 and not results[0].startswith("(")
    return f"({', '.join(inputs)}) -> " + (results[0] if omits_parentheses else f"({', '.join(results)})")


def _parse_symbol_uses(descriptor: OpDescriptor, tokens: Tokens) -> None:
    """Set `symbols`, `target_symbol` and `uses_global`, and the attribute that a leading `@name` stands for."""
    semantics, text = descriptor.semantics, get_source_text(tokens)
    if "@" not in text:
        # Generic form may name a global with a string.
        if semantics.uses_global and isinstance(name := descriptor.attributes.get(semantics.symbol or ""), str):
            descriptor.uses_global, descriptor.target_symbol = True, (name,)
        return
    uses = [match for match in _SYMBOL_USE.finditer(text) if match[1]]
    if not uses:
        return
    top_level_offsets = [token.start - tokens[0].start for token in tokens if token.kind is TokenKind.SYMBOL]
    leading_use = next((use for use in uses if top_level_offsets and use.start() == top_level_offsets[0]), uses[0])
    has_name = descriptor.defined_symbol is not None or semantics.name_attribute
    if not descriptor.is_generic and top_level_offsets and has_name:
        uses.remove(leading_use)
        if semantics.name_attribute:
            descriptor.attributes[semantics.name_attribute] = _parse_symbol_path(leading_use[1])[0]
    descriptor.symbols = [_parse_symbol_path(use[1]) for use in uses]
    # An undescribed op that refers to a symbol may read or write it.
    may_access_symbol = semantics.is_undescribed and descriptor.defined_symbol is None and bool(descriptor.symbols)
    descriptor.uses_global = semantics.uses_global or may_access_symbol
    if not semantics.symbol:
        descriptor.target_symbol = descriptor.symbols[0] if may_access_symbol else None
    elif attribute_tokens := collect_dictionary_entries(tokens).get(semantics.symbol):
        match = _SYMBOL_USE.search(get_source_text(attribute_tokens))
        descriptor.target_symbol = _parse_symbol_path(match[1]) if match and match[1] else None
    elif not descriptor.is_generic and (top_level_offsets or semantics.role != "call"):
        descriptor.target_symbol = _parse_symbol_path(leading_use[1])
        descriptor.attributes[semantics.symbol] = leading_use[1]


def _compute_fingerprint(text: str) -> int:
    """Return the `form` property: a hash that ignores spacing, locations, and value, block and alias names."""
    normalized_text = _INSIGNIFICANT_TEXT.sub(lambda match: match[1] or match[2] or "", text)
    # Neo4j stores a number of up to 35 bits in half the space.
    return xxh3_64_intdigest(normalized_text.encode()) >> 29


def _parse_symbol_path(symbol: str) -> SymbolPath:
    return tuple(unquote_string(component) for component in _SYMBOL_COMPONENT.findall(symbol))


def _create_template(descriptor: OpDescriptor, properties: Properties) -> NodeTemplate:
    """Return the labels and properties that all ops with `descriptor` share, in addition to `properties`."""
    properties |= to_attribute_properties(descriptor.attributes)
    if descriptor.is_function:
        properties |= {"name": descriptor.defined_symbol or "", "op": descriptor.name}
        return NodeTemplate(("Function",), properties)
    properties["name"] = descriptor.name
    dialect, dot, _ = descriptor.name.partition(".")
    if dot:
        properties["dialect"] = dialect
    if descriptor.effects is not None:
        properties["effects"] = list(descriptor.effects)
    if role := descriptor.semantics.role or ("branch" if descriptor.successors else None):
        properties["role"] = role
    if "upper" in properties:
        properties = add_inclusive_flag(properties, descriptor.semantics, descriptor.attributes)
    if descriptor.symbols:
        properties["symbols"] = ["::".join(path) for path in descriptor.symbols]
    label = _ROLE_LABELS.get(role or "")
    if label == "Call" and descriptor.target_symbol:
        properties["callee"] = "::".join(descriptor.target_symbol)
    if descriptor.result_types and None not in descriptor.result_types:
        properties["types"] = [text or "" for text in descriptor.result_types]
        if len(descriptor.result_types) == 1:
            properties |= compute_type_properties(descriptor.result_types[0] or "")
    return NodeTemplate(("Op", label) if label else ("Op",), properties)
