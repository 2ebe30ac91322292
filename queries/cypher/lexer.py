"""A Cypher lexer that nests bracketed groups. It accepts any text: Neo4j reports the syntax errors."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""(?P<trivia>\s+|//[^\n]*|/\*.*?\*/)
      | "(?:[^"\\]|\\.)*+"
      | '(?:[^'\\]|\\.)*+'
      | (?P<name>(?:`[^`]*`)+|[^\W\d]\w*)
      | \$?\w+
      | .""",
    re.DOTALL | re.VERBOSE,
)
_CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}"}


@dataclass
class CypherToken:
    """A lexeme or a bracketed group, with its offsets in the text. `is_name` is true for identifiers and keywords.

    A group's `text` is its opening bracket, its `end` is just after the closing one, and `children` are its contents.
    """

    text: str
    start: int
    end: int
    is_name: bool = False
    children: list["CypherToken"] = field(default_factory=list)


def tokenize_cypher(cypher: str) -> list[CypherToken]:
    """Return the top-level tokens of `cypher`, without whitespace and comments."""
    open_groups = [CypherToken("", 0, len(cypher))]
    for match in _TOKEN.finditer(cypher):
        if match[0] == _CLOSING_BRACKETS.get(open_groups[-1].text):
            open_groups.pop().end = match.end()
        elif not match["trivia"]:
            token = CypherToken(match[0], *match.span(), is_name=bool(match["name"]))
            open_groups[-1].children.append(token)
            if token.text in _CLOSING_BRACKETS:
                open_groups.append(token)
    return open_groups[0].children


def walk_tokens(tokens: Iterable[CypherToken]) -> Iterator[CypherToken]:
    """Yield `tokens` and all their descendants in breadth-first order."""
    worklist = list(tokens)
    for token in worklist:
        yield token
        worklist += token.children


def find_token_index(tokens: Sequence[CypherToken], texts: Container[str]) -> int:
    """Return the index of the first token whose upper-case text is in `texts`, or `len(tokens)` if there is none."""
    return next((index for index, token in enumerate(tokens) if token.text.upper() in texts), len(tokens))


def get_first_keyword(cypher: str) -> str:
    """Return the first token of `cypher` in upper case, or an empty string if it has no tokens."""
    return next((token.text.upper() for token in tokenize_cypher(cypher)), "")


def compute_nesting_depth(tokens: Sequence[CypherToken]) -> int:
    """Return the number of non-empty levels in `tokens`. This does not recurse, so any depth is safe."""
    depth = 0
    while tokens:
        depth += 1
        tokens = [child for token in tokens for child in token.children]
    return depth
