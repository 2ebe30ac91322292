"""Parse the types in an op's text and infer its result types. A type that the text does not determine is None."""

import re
from functools import cached_property

from explorer.loader.dialects.op_semantics import OpSemantics
from explorer.loader.readers.mlir.masking import VALUE, elide_placeholders
from explorer.loader.readers.mlir.shapes import SCALAR_TYPE, parse_shaped_type
from explorer.loader.readers.mlir.tokens import (
    NO_TOKEN,
    Token,
    TokenKind,
    Tokens,
    get_source_text,
    get_token,
    split_tokens,
    tokenize_text,
)

TypeList = list[str | None]

_BUILTIN_PARAMETRIC_TYPES = ("tensor", "memref", "vector", "complex", "tuple", "opaque")
_ARROWS = ("->", "=>")
_TEMPLATE_FIELD = re.compile(r"\{(\w+)\}")


def parse_type(tokens: Tokens, index: int, stripped_name: str | None = None) -> tuple[str | None, int]:
    """Return the type that starts at `index` and the index after it, which is `index` itself if there is no type.

    Some printers strip a type's name and print only `<…>`. Such a type is None unless `stripped_name` is given.
    """
    first, second = get_token(tokens, index), get_token(tokens, index + 1)
    if first.kind is TokenKind.WORD and SCALAR_TYPE.fullmatch(first.text):
        return first.text, index + 1
    if first.text in _BUILTIN_PARAMETRIC_TYPES or first.text.startswith("!"):
        has_parameters = second.is_group("<") and (first.kind is TokenKind.WORD or second.start == first.end)
        if has_parameters or first.kind is TokenKind.DIALECT:
            end = index + 1 + has_parameters
            return elide_placeholders(get_source_text(tokens[index:end])), end
    if first.is_group("<") and not first.contains_values and not get_token(first.items, 0).is_group("{"):
        return stripped_name and stripped_name + get_source_text([first]), index + 1
    if first.is_group("(") and second.text == "->":
        end = index + 3 if get_token(tokens, index + 2).is_group("(") else parse_type(tokens, index + 2)[1]
        text = get_source_text(tokens[index:end])
        return None if VALUE in text else elide_placeholders(text), end
    return None, index


def parse_type_list(tokens: Tokens, index: int, stripped_name: str | None = None) -> tuple[TypeList, int]:
    """Return the list of types that starts at `index`, with or without parentheses, and the index after it."""
    if get_token(tokens, index).is_group("(") and get_token(tokens, index + 1).text != "->":
        types, end = _parse_bare_type_list(tokens[index].items, 0, stripped_name)
        return (types, index + 1) if end == len(tokens[index].items) else ([], index)
    return _parse_bare_type_list(tokens, index, stripped_name)


def parse_function_type(tokens: Tokens) -> tuple[TypeList, TypeList] | None:
    """Return the input and result types of `(A, B) -> C`, or None if `tokens` are not a function type."""
    if not (get_token(tokens, 0).is_group("(") and get_token(tokens, 1).text == "->"):
        return None
    return _parse_bare_type_list(tokens[0].items, 0, None)[0], parse_type_list(tokens, 2)[0]


def infer_result_types(tokens: Tokens, result_count: int, semantics: OpSemantics, has_operands: bool) -> TypeList:
    """Return one type per result, from the tokens after an op's name in custom syntax.

    The templates of `semantics.result` take precedence over the default rules in docs/dialects.md.
    """
    if not result_count:
        return []
    signature = _CustomSignature(tokens, semantics.stripped_type)
    if semantics.result in (["{each}"], ["{outs}"]):
        types = signature.colon_types if semantics.result == ["{each}"] else signature.outs_types
        if len(types) == result_count:
            return types
    elif semantics.result:
        templates = [*semantics.result, *[semantics.result[-1]] * result_count][:result_count]
        types = [signature.expand_template(template) for template in templates]
        if "?" in templates or any(types):
            return types
    for types in (signature.arrow_types, signature.cast_types, [] if has_operands else signature.trailing_types):
        if len(types) == result_count:
            return types
    return [None] * result_count


def extract_pointee_type(type_text: str) -> str | None:
    """Return the `T` of `!dialect.name<T>`. A tensor of such pointers gives a tensor of `T`."""
    if type_text.startswith("tensor") and (tensor_type := parse_shaped_type(type_text)):
        element_type = extract_pointee_type(tensor_type.element_type)
        return element_type and tensor_type.replace_element_type(element_type)
    tokens = tokenize_text(type_text)
    return parse_type(get_token(tokens, 1).items, 0)[0] if get_token(tokens, 0).kind is TokenKind.DIALECT else None


def _parse_bare_type_list(tokens: Tokens, index: int, stripped_name: str | None) -> tuple[TypeList, int]:
    types: TypeList = []
    end = index
    while True:
        type_text, type_end = _parse_list_element(tokens, index, stripped_name)
        if type_end == index:
            return types, end
        types.append(type_text)
        end = type_end
        if get_token(tokens, end).text not in (",", "*"):
            return types, end
        index = end + 1


def _parse_list_element(tokens: Tokens, index: int, stripped_name: str | None) -> tuple[str | None, int]:
    """Parse one type of a list, including IREE's `T{%size}`, `%tied as T`, and `T in U`, which is a `U`."""
    is_tied = get_token(tokens, index).kind is TokenKind.VALUE
    type_text, end = (None, index + 1) if is_tied else parse_type(tokens, index, stripped_name)
    while end > index:
        next_token = get_token(tokens, end)
        if next_token.is_group("{"):
            end += 1
        elif next_token.text in ("in", "as") and get_token(tokens, end + 1).kind is TokenKind.VALUE:
            type_text, end = None, end + 2
        elif next_token.text in ("in", "as") and (next_type := parse_type(tokens, end + 1))[1] > end + 1:
            type_text, end = next_type
        else:
            break
    return type_text, end


class _CustomSignature:
    """The type lists in the custom syntax of an op."""

    def __init__(self, tokens: Tokens, stripped_name: str | None) -> None:
        regions = [index for index, token in enumerate(tokens) if token.kind is TokenKind.REGION]
        # The tokens between two regions describe the second region, not the results.
        self.tokens = [*tokens[: regions[0]], *tokens[regions[-1] :]] if regions else tokens
        self.stripped_name = stripped_name
        self.colon_index = self._find_last_token(":")

    def expand_template(self, template: str) -> str | None:
        """Return the type that an entry of the `result` key gives, or None if one of its fields does not apply."""
        if " or " in template:
            return next(filter(None, map(self.expand_template, template.split(" or "))), None)
        fields = {name: self._evaluate_field(name) for name in _TEMPLATE_FIELD.findall(template)}
        if template == "?" or None in fields.values():
            return None
        return _TEMPLATE_FIELD.sub(lambda field: fields[field[1]] or "", template)

    def _evaluate_field(self, name: str) -> str | None:
        first_type = self.colon_types[0] if self.colon_types else None
        shaped_type = parse_shaped_type(first_type) if first_type else None
        match name:
            case "only":
                return self.trailing_types[0] if len(self.trailing_types) == 1 else None
            case "first":
                return first_type
            case "last":
                return self.trailing_types[-1] if self.trailing_types else None
            case "after_arrow":
                return self.arrow_types[0] if self.arrow_types else None
            case "before_from":
                return first_type if self._colon_clause[1].text == "from" else None
            case "leading":
                return next(filter(None, (parse_type(self.tokens, index)[0] for index in range(3))), None)
            case "signature":
                return parse_type(self.tokens, self.colon_index + 1)[0] if self.colon_index >= 0 else None
            case "element":
                return shaped_type.element_type if shaped_type else None
            case "mask":
                return first_type and (shaped_type.replace_element_type("i1") if shaped_type else "i1")
            case "pointee":
                return first_type and extract_pointee_type(first_type)
        return None

    @cached_property
    def _colon_clause(self) -> tuple[TypeList, Token]:
        """The value of `colon_types`, and the token after those types."""
        tokens, start = self.tokens, self.colon_index + 1
        if self.colon_index < 0 or (get_token(tokens, start + 1).text == "->" and tokens[start].is_group("(")):
            return [], NO_TOKEN
        types, end = parse_type_list(tokens, start, self.stripped_name)
        return types, get_token(tokens, end)

    @property
    def colon_types(self) -> TypeList:
        """The types after the last colon, unless they are a function type."""
        return self._colon_clause[0]

    @property
    def trailing_types(self) -> TypeList:
        """The types after the last colon, if no further types follow them."""
        types, next_token = self._colon_clause
        return [] if next_token.text in (*_ARROWS, "to", "into", "from", "x") else types

    @cached_property
    def arrow_types(self) -> TypeList:
        """The types after the last `->` or `=>`."""
        tokens, arrow_index = self.tokens, self._find_last_token(*_ARROWS)
        if arrow_index < 0:
            return []
        types, end = parse_type_list(tokens, arrow_index + 1, self.stripped_name)
        # In `=> %value : T`, an operand follows the arrow.
        is_operand = get_token(tokens, arrow_index + 1).kind is TokenKind.VALUE and get_token(tokens, end).text == ":"
        return [] if is_operand else types

    @property
    def cast_types(self) -> TypeList:
        """The `U` of `: T to U` or `: T into U`."""
        index = self._find_last_token("to", "into")
        return parse_type_list(self.tokens, index + 1, self.stripped_name)[0] if index > self.colon_index >= 0 else []

    @property
    def outs_types(self) -> TypeList:
        """The types in `outs(… : T)`."""
        index = self._find_last_token("outs")
        operands_and_types = split_tokens(get_token(self.tokens, index + 1).items, ":") if index >= 0 else []
        return parse_type_list(operands_and_types[1], 0)[0] if len(operands_and_types) == 2 else []

    def _find_last_token(self, *texts: str) -> int:
        """Return the index of the last token whose text is one of `texts`, or -1."""
        return next((index for index in reversed(range(len(self.tokens))) if self.tokens[index].text in texts), -1)
