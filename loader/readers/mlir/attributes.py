"""Parse attribute values.

Numbers, booleans, strings, flat lists and enums become Python values. Any other attribute is kept as its text.
"""

import re
import struct
from collections.abc import Iterator

from explorer.loader.readers.mlir.masking import elide_placeholders
from explorer.loader.readers.mlir.tokens import Token, TokenKind, Tokens, get_source_text, get_token, split_tokens

Attributes = dict[str, object]

_ESCAPE_SEQUENCE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_CONTROL_ESCAPES = {b"n": b"\n", b"t": b"\t"}
# For each float type: the `struct` format, its size in bytes, and the left shift that widens the bits to that size.
_FLOAT_FORMATS = {"f16": (">e", 2, 0), "bf16": (">f", 4, 16), "f32": (">f", 4, 0), "f64": (">d", 8, 0)}
_KEYWORD_VALUES = {"true": True, "false": False, "unit": True}
_MAX_NUMBER_CHARACTERS = 400


def unquote_string(literal: str) -> str:
    """Return the value of a string literal. An unquoted name is returned unchanged."""
    if not literal.startswith('"'):
        return literal
    if "\\" not in literal:
        return literal[1:-1]
    return _ESCAPE_SEQUENCE.sub(_decode_escape, literal[1:-1].encode()).decode(errors="backslashreplace")


def parse_dictionary(group: Token) -> Attributes | None:
    """Return the entries of `{a = 1, b}`, or None if `group` is not an attribute dictionary."""
    entries = dict(iter_dictionary_entries(group))
    return {key: parse_attribute(value) for key, value in entries.items()} if entries or not group.items else None


def iter_dictionary_entries(group: Token) -> Iterator[tuple[str, Tokens]]:
    """Yield the key and the value tokens of each entry, or nothing if `group` is not an attribute dictionary."""
    entries = [entry for entry in split_tokens(group.items) if entry]
    if not group.contains_values and all(
        entry[0].kind in (TokenKind.WORD, TokenKind.STRING) and get_token(entry, 1).text in ("", "=")
        for entry in entries
    ):
        yield from ((unquote_string(entry[0].text), entry[2:]) for entry in entries)


def parse_attribute(tokens: Tokens, *, is_list_item: bool = False) -> object:
    """Return the value of an attribute. No tokens mean a unit attribute, which is True."""
    if not tokens:
        return True
    first, second = tokens[0], get_token(tokens, 1)
    if len(tokens) == 1 or second.text == ":":
        if first.kind is TokenKind.NUMBER:
            return _parse_number(first.text, get_token(tokens, 2).text)
        if first.kind is TokenKind.STRING:
            return unquote_string(first.text)
        if first.kind is TokenKind.WORD and first.text in _KEYWORD_VALUES:
            return _KEYWORD_VALUES[first.text]
        if first.is_group("[") and not is_list_item and (items := _parse_flat_list(first.items)) is not None:
            return items
        if first.is_group("<") and (enum_case := _parse_enum_case(first, is_qualified=True)):
            return enum_case
    if len(tokens) == 2 and second.is_group("<"):
        if first.text == "array" and not is_list_item and (items := _parse_flat_list(second.items[2:])) is not None:
            return items
        if first.text[0] == "#" and (enum_case := _parse_enum_case(second, is_qualified="." in first.text)):
            return enum_case
    return elide_placeholders(get_source_text(tokens))


def _decode_escape(escape: re.Match[bytes]) -> bytes:
    code = escape[1]
    return bytes.fromhex(code.decode()) if len(code) == 2 else _CONTROL_ESCAPES.get(code, code)


def _parse_flat_list(tokens: Tokens) -> list[object] | None:
    """Return the items of a list, or None unless it is flat and homogeneous, as Neo4j requires."""
    elements = split_tokens(tokens)
    items = [parse_attribute(element, is_list_item=True) for element in elements]
    is_flat = all(element and not element[0].is_group("[") and not element[0].is_group("{") for element in elements)
    return items if is_flat and len({type(item) for item in items}) <= 1 else None


def _parse_enum_case(group: Token, *, is_qualified: bool) -> str | None:
    """Return the `case` of `#dialect.enum<case>` or `#dialect<enum case>`. Bit flags are joined as `a,b`."""
    items = group.items if is_qualified else group.items[1:]
    cases, commas = items[::2], items[1::2]
    if cases and all(case.kind is TokenKind.WORD for case in cases) and all(comma.text == "," for comma in commas):
        return ",".join(case.text for case in cases)
    return None


def _parse_number(text: str, type_name: str) -> int | float | str:
    """Parse a numeric literal. A hexadecimal literal of a float type is a bit pattern."""
    if len(text) > _MAX_NUMBER_CHARACTERS:
        return text
    if "x" not in text:
        return float(text) if "." in text else int(text)
    number = int(text, 16)
    if type_name not in _FLOAT_FORMATS:
        # The bit pattern of a float format that Python lacks is kept as text.
        return text if re.fullmatch(r"t?f\d.*", type_name) else number
    struct_format, byte_count, shift = _FLOAT_FORMATS[type_name]
    if not 0 <= number << shift < 256**byte_count:
        return text
    return float(struct.unpack(struct_format, (number << shift).to_bytes(byte_count))[0])
