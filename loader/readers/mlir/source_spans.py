"""Locating a module, its functions and its symbol uses in raw MLIR text."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from explorer.core.files import detect_line_separator
from explorer.loader.dialects.catalog import DialectCatalog
from explorer.loader.logs.preprocess import strip_diagnostics, strip_timestamps
from explorer.loader.readers.mlir.attributes import iter_dictionary_entries, unquote_string
from explorer.loader.readers.mlir.masking import NAME, STRING
from explorer.loader.readers.mlir.parser import MLIRParser
from explorer.loader.readers.mlir.source_mask import MaskedSource, mask_source
from explorer.loader.readers.mlir.tokens import (
    NO_TOKEN,
    SYMBOL,
    Token,
    TokenKind,
    Tokens,
    get_token,
    split_tokens,
    tokenize_text,
)
from explorer.loader.source_map import AttributeSpan, OpSpans, Span, SpanNotFoundError, SymbolUse

_QUALIFIED_NAMES = {"func": "func.func", "module": "builtin.module"}  # MLIR may print these without their dialect.
_VISIBILITIES = ("public", "private", "nested")
_STRUCTURE = re.compile(rf'(?P<function>func\s*+(?:\w++\s*+)?@)|"(?P<generic>(?:\w+\.)?func)"|{STRING}|[{{}}]')
_DICTIONARY_START = re.compile(r"[<>\s]*\{")
_SYMBOL_COMPONENT = re.compile(rf"@({NAME}|{STRING})")
_BARE_SYMBOL = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)


class _OpHeader(NamedTuple):
    """`end_index` is the index of the token after the op, not counting a trailing location."""

    symbol: Token | None
    attribute_dictionary: Token | None
    dictionary_offset: int
    end_index: int


class MLIRSourceMapper:
    """Implements `SourceMapper`. `display_name` is used in parse errors."""

    def __init__(self, display_name: str) -> None:
        self._parser, self._display_name = MLIRParser(DialectCatalog()), display_name

    def map_source(self, raw_text: str) -> "MLIRSourceMap":
        return MLIRSourceMap(raw_text, mask_source(raw_text, self._parser, self._display_name))

    def extract_module(self, dump_text: str) -> str:
        text = strip_diagnostics(strip_timestamps(dump_text).partition("\n")[2])
        skipped = set(self._parser.parse_text(text, self._display_name, 0, single_op=True).skipped_lines)
        return "\n".join(line for index, line in enumerate(text.split("\n")) if index not in skipped).strip() + "\n"


class MLIRSourceMap:
    """Implements `SourceMap`. It searches the masked text, whose offsets equal those of the raw text."""

    def __init__(self, raw_text: str, masked: MaskedSource) -> None:
        self.raw_text = raw_text
        self.newline = "\r\n" if "\r\n" in raw_text else detect_line_separator(raw_text)
        self.top_level_spans: Sequence[Span] = masked.top_level_spans
        self._text = masked.text
        self._brace_ends: dict[int, int] = {}
        self._tokens = tokenize_text(self._collapse_bodies())

    def find_module(self) -> OpSpans | None:
        if _qualify_name(unquote_string(get_token(self._tokens, 0).text)) != "builtin.module":
            return None
        module, end_index = self._parse_op(self._tokens, 0, "builtin.module")
        return module if end_index == len(self._tokens) else None

    def find_functions(self, op_names: Collection[str], *, is_top_level: bool) -> list[OpSpans]:
        required_depth = int(self.find_module() is not None) if is_top_level else None
        functions = []
        worklist: list[tuple[Tokens, int, int]] = [(self._tokens, 0, 0)]  # Tokens, next index, region depth.
        while worklist:
            tokens, index, depth = worklist.pop()
            while index < len(tokens):
                token = tokens[index]
                if _is_symbol_op_start(tokens, index) and (op := _qualify_name(token.text.strip('"'))) in op_names:
                    function, index = self._parse_op(tokens, index, op)
                    if required_depth in (None, depth):
                        functions.append(function)
                elif token.is_group("{") or token.is_group("("):
                    worklist += (tokens, index + 1, depth), (token.items, 0, depth + token.is_group("{"))
                    break
                else:
                    index += 1
        return functions

    def find_symbol_uses(self, attribute_by_op: Mapping[str, str]) -> Iterator[SymbolUse]:
        op_names = "|".join(map(re.escape, attribute_by_op))
        pattern = re.compile(
            rf"""(?<![\w$.@%#!^])(?P<custom>{op_names})\s*(?:\(\s*)?(?P<symbol>{SYMBOL})
              | "(?P<generic>{op_names})"\s*\([^()]*\)\s*
              | {STRING}""",
            re.VERBOSE,
        )
        for match in pattern.finditer(self._text):
            if match["custom"]:
                op, token = match["custom"], Token(TokenKind.SYMBOL, match["symbol"], self._text, *match.span("symbol"))
            elif match["generic"] and (value := self._find_attribute(match.end(), attribute_by_op[match["generic"]])):
                op, token = match["generic"], value
            else:
                continue
            yield SymbolUse(
                op, "::".join(map(unquote_string, _SYMBOL_COMPONENT.findall(token.text))), _find_name_end(token)
            )

    def find_line_start(self, offset: int) -> int:
        return self._text.rfind("\n", 0, offset) + 1

    def _find_attribute(self, offset: int, name: str) -> Token | None:
        """Search the consecutive dictionaries at `offset`: a generic op's properties, then its attributes."""
        while opening := _DICTIONARY_START.match(self._text, offset):
            dictionary = self._tokenize_dictionary(opening.end() - 1)
            if value := _get_attribute_value(dictionary, name):
                return value
            offset = dictionary.end
        return None

    def _collapse_bodies(self) -> str:
        """Return the text with one string literal inside each pair of braces that contains no function.

        This avoids tokenizing function bodies, which are nearly all of the text.
        """
        open_braces: list[int] = []
        bodies: list[Span] = []
        last_function_start = -1
        for match in _STRUCTURE.finditer(self._text):
            if match.lastgroup:
                last_function_start = match.start()
            elif match[0] == "{":
                open_braces.append(match.start())
            elif match[0] == "}" and open_braces:
                start = open_braces.pop()
                self._brace_ends[start] = match.end()
                if last_function_start < start and match.start() - start > 2:
                    while bodies and bodies[-1].start > start:
                        bodies.pop()
                    bodies.append(Span(start + 1, match.start()))
        chunks, offset = list[str](), 0
        for start, end in bodies:
            chunks += self._text[offset:start], '"' + " " * (end - start - 2) + '"'
            offset = end
        return "".join([*chunks, self._text[offset:]])

    def _tokenize_dictionary(self, start: int) -> Token:
        if start not in self._brace_ends:
            raise SpanNotFoundError("the end of an attribute dictionary")
        return tokenize_text(self._text, start, self._brace_ends[start])[0]

    def _parse_op(self, tokens: Tokens, start_index: int, op: str) -> tuple[OpSpans, int]:
        """Return the function or module that starts at `start_index`, and the index of the token after it."""
        is_generic = tokens[start_index].kind is TokenKind.STRING
        parse_header = self._parse_generic_op if is_generic else self._parse_custom_op
        symbol, dictionary, dictionary_offset, index = parse_header(tokens, start_index + 1)
        if get_token(tokens, index).text == "loc" and get_token(tokens, index + 1).is_group("("):
            index += 2
        if index > len(tokens):
            raise SpanNotFoundError(f"the end of a {op}")
        spans = OpSpans(
            op=op,
            span=Span(tokens[start_index].start, tokens[index - 1].end),
            symbol=unquote_string(symbol.text.removeprefix("@")) if symbol else "",
            symbol_end=_find_name_end(symbol) if symbol else None,
            symbol_reference=_format_symbol_reference(symbol) if symbol else None,
            attribute_dictionary=Span(dictionary.start, dictionary.end) if dictionary else None,
            attributes=[_to_attribute_span(entry) for entry in split_tokens(dictionary.items) if entry]
            if dictionary
            else [],
            dictionary_offset=dictionary_offset,
            dictionary_prefix=" " if is_generic else " attributes ",
        )
        return spans, index

    def _parse_custom_op(self, tokens: Tokens, index: int) -> _OpHeader:
        """Parse `private @name(arguments) -> results attributes {…} {body}`, in which every part is optional."""
        symbol = dictionary = None
        index += get_token(tokens, index).text in _VISIBILITIES
        if get_token(tokens, index).kind is TokenKind.SYMBOL:
            symbol, index = tokens[index], index + 1
        index += get_token(tokens, index).is_group("(")
        if get_token(tokens, index).text == "->":
            index = _skip_result_types(tokens, index + 1)
        dictionary_offset = tokens[index - 1].end
        if get_token(tokens, index).text == "attributes":
            dictionary, index = self._tokenize_dictionary(get_token(tokens, index + 1).start), index + 2
        return _OpHeader(symbol, dictionary, dictionary_offset, index + get_token(tokens, index).is_group("{"))

    def _parse_generic_op(self, tokens: Tokens, index: int) -> _OpHeader:
        """Parse `() <{properties}> (regions) {attributes} : () -> ()`."""
        properties = dictionary = None
        index += 1
        if get_token(tokens, index).is_group("<"):
            properties, index = self._tokenize_dictionary(get_token(tokens[index].items, 0).start), index + 1
        index += get_token(tokens, index).is_group("(")
        dictionary_offset = tokens[index - 1].end
        if get_token(tokens, index).is_group("{"):
            dictionary, index = self._tokenize_dictionary(tokens[index].start), index + 1
        symbol = _get_attribute_value(properties, "sym_name") or _get_attribute_value(dictionary, "sym_name")
        return _OpHeader(symbol, dictionary, dictionary_offset, index + 4)


def _qualify_name(op_name: str) -> str:
    return _QUALIFIED_NAMES.get(op_name, op_name)


def _is_symbol_op_start(tokens: Tokens, index: int) -> bool:
    token, next_token = tokens[index], get_token(tokens, index + 1)
    if token.kind is TokenKind.STRING:
        return next_token.is_group("(")
    return token.kind is TokenKind.WORD and (next_token.kind is TokenKind.SYMBOL or next_token.text in _VISIBILITIES)


def _skip_result_types(tokens: Tokens, index: int) -> int:
    """Return the index after a function's results: a list, one type, or IREE's `%tied` or `%tied as type`."""
    if get_token(tokens, index).text == "%":
        index += 1
        while get_token(tokens, index).start == tokens[index - 1].end and not tokens[index].is_group("{"):
            index += 1
        if get_token(tokens, index).text != "as":
            return index
        index += 1
    return min(index + 1 + get_token(tokens, index + 1).is_group("<"), len(tokens))


def _get_attribute_value(dictionary: Token | None, name: str) -> Token | None:
    value = get_token(dict(iter_dictionary_entries(dictionary)).get(name, ()), 0) if dictionary else NO_TOKEN
    return None if value is NO_TOKEN else value


def _to_attribute_span(entry: Tokens) -> AttributeSpan:
    value = Span(entry[2].start, entry[-1].end) if len(entry) >= 3 else None
    return AttributeSpan(unquote_string(entry[0].text), Span(entry[0].start, entry[0].end), value, entry[-1].end)


def _find_name_end(token: Token) -> int:
    return token.end - token.text.endswith('"')


def _format_symbol_reference(symbol: Token) -> str:
    """Return `@name` for the symbol in a custom header, or for the string in a `sym_name` attribute."""
    if symbol.kind is TokenKind.SYMBOL:
        return symbol.text
    return "@" + (symbol.text[1:-1] if _BARE_SYMBOL.fullmatch(symbol.text[1:-1]) else symbol.text)
