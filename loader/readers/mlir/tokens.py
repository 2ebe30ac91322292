"""Tokenize the masked text of one op. Bracketed tokens are nested in groups."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from explorer.loader.readers.mlir.line_scanner import WORD
from explorer.loader.readers.mlir.masking import LOCATION, NAME, REGION, STRING, VALUE

SYMBOL = rf"@(?:{NAME}|{STRING})(?:\s*::\s*@(?:{NAME}|{STRING}))*"
# The upper-case group names are members of `TokenKind`.
_TOKEN = re.compile(
    rf"""(?P<WORD>{WORD})
      | (?P<VALUE>{VALUE})
      | (?P<flat_group><[^][<>(){{}}"{VALUE}{LOCATION}]*+(?<![-=])>)
      | (?P<NUMBER>-?(?:0x[0-9A-Fa-f]+|\d+(?:\.\d*(?:[eE][-+]?\d+)?)?))
      | (?P<STRING>{STRING})
      | (?P<SYMBOL>{SYMBOL})
      | (?P<LABEL>\^{NAME})
      | (?P<DIALECT>[#!]{NAME})
      | (?P<LOCATION>{LOCATION})
      | (?P<REGION>{REGION})
      | (?P<PUNCTUATION>->|=>|<-(?=[ (])|<=|(?<=\s)<(?=\s)|::|[^][<>(){{}}\s])
      | (?P<bracket>\S)""",
    re.VERBOSE,
)
_OPENING_BRACKETS = {")": "(", "]": "[", "}": "{", ">": "<"}


class TokenKind(Enum):
    WORD = auto()
    VALUE = auto()
    NUMBER = auto()
    STRING = auto()
    SYMBOL = auto()
    LABEL = auto()
    DIALECT = auto()  # A dialect's type or attribute: `!name` or `#name`.
    LOCATION = auto()
    REGION = auto()
    PUNCTUATION = auto()
    GROUP = auto()  # A pair of brackets and the tokens between them.
    NONE = auto()  # The kind of `NO_TOKEN`.


class Token:
    """The span `source[start:end]`.

    The `text` of a group is its opening bracket. The `slot` of a value or a location is its index among the op's
    values or locations.
    """

    __slots__ = ("_items", "end", "kind", "slot", "source", "start", "text")

    def __init__(self, kind: TokenKind, text: str, source: str, start: int, end: int) -> None:
        self.kind, self.text, self.source, self.start, self.end = kind, text, source, start, end
        self.slot = -1
        self._items: list[Token] | None = None

    @property
    def items(self) -> list["Token"]:
        """The tokens in a group. A flat `<…>` is tokenized on demand, because most types are never inspected."""
        if self._items is None:
            is_group = self.kind is TokenKind.GROUP
            self._items = tokenize_text(self.source, self.start + 1, self.end - 1) if is_group else []
        return self._items

    @property
    def contains_values(self) -> bool:
        return self.source.find(VALUE, self.start, self.end) >= 0

    def is_group(self, bracket: str) -> bool:
        """Return whether this is a group that opens with `bracket`."""
        return self.kind is TokenKind.GROUP and self.text == bracket


NO_TOKEN = Token(TokenKind.NONE, "", "", 0, 0)
Tokens = Sequence[Token]


def tokenize_text(source: str, start: int = 0, end: int | None = None) -> list[Token]:
    """Return the top-level tokens of `source[start:end]`.

    This never fails: an unmatched closing bracket is punctuation, and an unclosed group extends to `end`.
    """
    end = len(source) if end is None else end
    top_level: list[Token] = []
    items, open_groups = top_level, list[Token]()
    slot_counts = {TokenKind.VALUE: 0, TokenKind.LOCATION: 0}
    for match in _TOKEN.finditer(source, start, end):
        name, text = match.lastgroup or "", match[0]
        if name == "flat_group":
            items.append(Token(TokenKind.GROUP, "<", source, *match.span()))
        elif name != "bracket":
            token = Token(TokenKind[name], text, source, *match.span())
            if name in ("VALUE", "LOCATION"):
                token.slot = slot_counts[token.kind]
                slot_counts[token.kind] += 1
            items.append(token)
        elif text not in _OPENING_BRACKETS:
            group = Token(TokenKind.GROUP, text, source, match.start(), end)
            items.append(group)
            open_groups.append(group)
            items = group._items = []
        else:
            while text != ">" and open_groups and open_groups[-1].text == "<":
                open_groups.pop().end = match.start()
            closes_group = bool(open_groups) and open_groups[-1].text == _OPENING_BRACKETS[text]
            if closes_group:
                open_groups.pop().end = match.end()
            items = open_groups[-1].items if open_groups else top_level
            if not closes_group:
                items.append(Token(TokenKind.PUNCTUATION, text, source, *match.span()))
    return top_level


def get_token(tokens: Tokens, index: int) -> Token:
    """Return `tokens[index]`, or `NO_TOKEN` if `index` is negative or past the end."""
    return tokens[index] if 0 <= index < len(tokens) else NO_TOKEN


def get_source_text(tokens: Tokens) -> str:
    """Return the source from the start of the first token to the end of the last."""
    return tokens[0].source[tokens[0].start : tokens[-1].end] if tokens else ""


def split_tokens(tokens: Tokens, separator: str = ",") -> list[list[Token]]:
    """Split `tokens` at each top-level `separator`. Unlike `str.split`, an empty input gives an empty list."""
    segments: list[list[Token]] = [[]] if tokens else []
    for token in tokens:
        if token.text == separator:
            segments.append([])
        else:
            segments[-1].append(token)
    return segments


def iter_value_tokens(tokens: Tokens) -> Iterator[Token]:
    """Yield the SSA values at any depth, in source order."""
    worklist = list(reversed(tokens))
    while worklist:
        token = worklist.pop()
        if token.kind is TokenKind.VALUE:
            yield token
        elif token.kind is TokenKind.GROUP and token.contains_values:
            worklist += reversed(token.items)
