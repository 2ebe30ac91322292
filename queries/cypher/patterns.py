"""Recognition of the parts of a `MATCH` pattern in a token list."""

from explorer.queries.cypher.lexer import CypherToken

# The keywords that may follow a pattern, and therefore end it.
PATTERN_TERMINATORS = {
    *("CALL", "FILTER", "FINISH", "LET", "LIMIT", "LOAD", "MATCH", "NEXT", "OFFSET", "OPTIONAL", "ORDER", "RETURN"),
    *("SKIP", "UNION", "UNWIND", "USING", "WHERE", "WITH"),
}
# The tokens that end the variable and the label expression of a node or edge pattern.
LABEL_TERMINATORS = ("{", "WHERE")
_QUANTIFIERS = ("*", "+", "{")


def find_node_patterns(path: list[CypherToken], *, include_quantified: bool) -> list[CypherToken]:
    """Return the node patterns of `path`. Those in a quantified path pattern require `include_quantified`."""
    nodes = []
    for index, token in enumerate(path):
        if token.text.upper() == "WHERE":
            break
        if token.text != "(":
            continue
        first_text, second_text = ([child.text for child in token.children[:2]] + ["", ""])[:2]
        is_subpath = first_text == "(" or second_text == "="
        if not is_subpath:
            nodes.append(token)
        elif include_quantified or index + 1 == len(path) or path[index + 1].text not in _QUANTIFIERS:
            nodes += find_node_patterns(token.children, include_quantified=include_quantified)
    return nodes


def get_node_variable(node: CypherToken) -> str | None:
    """Return the variable of a node pattern, or None if it is anonymous."""
    first = node.children[0] if node.children else None
    return first.text if first and first.is_name and first.text.upper() not in ("WHERE", "IS") else None
