"""Extract the attributes of an op: those that its text names, and those that dialect data names for it."""

from explorer.loader.dialects.op_semantics import OpSemantics
from explorer.loader.readers.mlir.attributes import (
    Attributes,
    iter_dictionary_entries,
    parse_attribute,
    parse_dictionary,
)
from explorer.loader.readers.mlir.masking import elide_placeholders
from explorer.loader.readers.mlir.signatures import parse_type
from explorer.loader.readers.mlir.tokens import Token, TokenKind, Tokens, get_source_text, get_token, split_tokens

DYNAMIC_SIZE = -(2**63)  # MLIR's sentinel, in a list of static sizes, for a size that an operand supplies.
_RESERVED_WORDS = ("attributes", "attrs", "to", "into", "in", "as", "step", "loc", "dense", "affine_map", "affine_set")
_LITERAL_KINDS = (TokenKind.WORD, TokenKind.NUMBER, TokenKind.STRING, TokenKind.DIALECT)


def collect_dictionary_entries(tokens: Tokens) -> dict[str, Tokens]:
    """Return the value tokens of the entries of each `{k = v}`, `<{k = v}>` and `<k = v>` among `tokens`."""
    entries: dict[str, Tokens] = {}
    for index, token in enumerate(tokens):
        if token.is_group("{") and not _is_payload(tokens, index):
            entries.update(iter_dictionary_entries(token))
        elif token.is_group("<") and not _is_attached(tokens, index):
            if get_token(token.items, 0).is_group("{"):
                entries.update(iter_dictionary_entries(token.items[0]))
            elif get_token(token.items, 1).text == "=":
                entries.update(iter_dictionary_entries(token))
    return entries


def parse_op_attributes(tokens: Tokens, semantics: OpSemantics, *, is_generic: bool) -> Attributes:
    """Return the attributes in the tokens after an op's name, by their generic-form names, with enums as case names."""
    attributes: Attributes = {}
    if not is_generic:
        printed = _parse_literals(tokens, semantics) | _parse_index_lists(tokens, semantics) | _parse_clauses(tokens)
        printed |= {
            token.text: True for token in tokens if token.kind is TokenKind.WORD and token.text in semantics.flags
        }
        attributes = {semantics.renames.get(name, name): value for name, value in printed.items()}
    attributes |= {name: parse_attribute(value) for name, value in collect_dictionary_entries(tokens).items()}
    for name, cases in semantics.enums.items():
        if type(number := attributes.get(name)) is int and 0 <= number < len(cases) and cases[number]:
            attributes[name] = cases[number]
    return attributes


def find_payload_op(tokens: Tokens) -> str | None:
    """Return the op name that abbreviates a region, as in `applies stablehlo.add` and `{ arith.addf }`."""
    for index, token in enumerate(tokens):
        if token.text == "applies":
            return get_token(tokens, index + 1).text
        if _is_payload(tokens, index):
            return token.items[0].text
    return None


def parse_argument_attributes(tokens: Tokens) -> list[Attributes]:
    """Return the attributes of each argument of a function in generic form, from its `arg_attrs`."""
    array = get_token(collect_dictionary_entries(tokens).get("arg_attrs", ()), 0)
    return [parse_dictionary(get_token(element, 0)) or {} for element in split_tokens(array.items)]


def _is_payload(tokens: Tokens, index: int) -> bool:
    """Return whether the token at `index` is the `{ arith.addf }` of `linalg.map { arith.addf } ins(…)`."""
    if index != 0 or not tokens[0].is_group("{") or get_token(tokens, 1).text != "ins":
        return False
    items = tokens[0].items
    # An attribute dictionary is printed without a space after its opening brace.
    return bool(items) and items[0].start > tokens[0].start + 1 and get_token(items, 1).text in ("", "{")


def _is_attached(tokens: Tokens, index: int) -> bool:
    """Return whether the angle brackets at `index` belong to the name before them."""
    previous_token = get_token(tokens, index - 1)
    return previous_token.kind in (TokenKind.WORD, TokenKind.DIALECT) and previous_token.end == tokens[index].start


def _parse_clauses(tokens: Tokens) -> Attributes:
    """Parse each `k = v`, `k(v)` and `k<v>` whose `v` contains no SSA value."""
    attributes: Attributes = {}
    index = 0
    while index < len(tokens):
        key, next_token = tokens[index], get_token(tokens, index + 1)
        end = index + 1
        if key.kind is not TokenKind.WORD or key.text in _RESERVED_WORDS or parse_type(tokens, index)[1] > index:
            pass
        elif next_token.text == "=":
            end = _find_attribute_end(tokens, index + 2)
            if end > index + 2 and not any(token.contains_values for token in tokens[index + 2 : end]):
                attributes[key.text] = parse_attribute(tokens[index + 2 : end])
        elif next_token.start == key.end and next_token.items and not next_token.contains_values:
            if next_token.is_group("("):
                attributes[key.text] = parse_attribute(next_token.items)
            elif next_token.is_group("<"):
                attributes[key.text] = parse_attribute([next_token])
        index = end
    return attributes


def _find_attribute_end(tokens: Tokens, index: int) -> int:
    """Return the index after the attribute value that starts at `index`, or `index` if none starts there."""
    first = get_token(tokens, index)
    if first.kind not in (*_LITERAL_KINDS, TokenKind.GROUP, TokenKind.SYMBOL):
        return index
    end = index + 1 + (get_token(tokens, index + 1).is_group("<") and _is_attached(tokens, index + 1))
    if first.is_group("["):
        # `[1] x [0]`, and the dimension numbers of a convolution: `[b, f]x[i, o]->[b, f]`.
        while get_token(tokens, end).text in ("x", "->") and get_token(tokens, end + 1).is_group("["):
            end += 2
    return end


def _parse_literals(tokens: Tokens, semantics: OpSemantics) -> Attributes:
    """Parse the attributes that are printed without a name. `semantics.literals` names them in order."""
    if not semantics.literals:
        return {}
    if get_token(tokens, 0).is_group("(") and not tokens[0].contains_values:
        tokens = tokens[0].items
    attributes: Attributes = {}
    names = list(semantics.literals)
    index = 0
    while names and index < len(tokens) and tokens[index].text != ":":
        token, next_token = tokens[index], get_token(tokens, index + 1)
        end = max(_find_attribute_end(tokens, index), index + 1)
        if next_token.text == "=":
            end = max(_find_attribute_end(tokens, index + 2), index + 2)
        elif _is_literal(token, semantics) and not (token.kind is TokenKind.WORD and next_token.is_group("(")):
            name = names.pop(0)
            is_typed = name == "value" and get_token(tokens, end).text == ":"
            type_end = parse_type(tokens, end + 1)[1] if is_typed else end
            attributes[name] = parse_attribute(tokens[index : type_end if type_end > end + 1 else end])
        index = end
    return attributes


def _is_literal(token: Token, semantics: OpSemantics) -> bool:
    if token.is_group("<"):
        if token.contains_values:
            return False
        return get_token(token.items, 1).text != "=" and not get_token(token.items, 0).is_group("{")
    if token.is_group("["):
        return semantics.role == "constant" and not semantics.lists and not token.contains_values
    return token.kind in _LITERAL_KINDS and token.text not in semantics.flags


def _parse_index_lists(tokens: Tokens, semantics: OpSemantics) -> Attributes:
    """Parse index lists such as `[%i, 0] [4, 8]`. `semantics.lists` names them in order."""
    groups = [token for token in tokens if token.is_group("[")]
    return {name: _parse_index_list(group) for name, group in zip(semantics.lists, groups, strict=False) if name}


def _parse_index_list(group: Token) -> object:
    elements = split_tokens(group.items)
    if any(len(element) != 1 or element[0].kind not in (TokenKind.NUMBER, TokenKind.VALUE) for element in elements):
        return elide_placeholders(get_source_text([group]))
    return [DYNAMIC_SIZE if token.kind is TokenKind.VALUE else parse_attribute([token]) for [token] in elements]
