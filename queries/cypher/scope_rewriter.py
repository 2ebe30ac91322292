"""The rewrite that restricts a user's query to a scope.

Filtering the result rows would give wrong values for `count`, `LIMIT` and returned properties, so a predicate is added
to the node patterns instead. The text is not changed in any other way, and the scope is passed as a parameter.
"""

from collections.abc import Iterable
from operator import itemgetter

from explorer.queries.cypher.lexer import CypherToken, tokenize_cypher
from explorer.queries.cypher.patterns import PATTERN_TERMINATORS, find_node_patterns, get_node_variable

_SCOPE_PARAMETER = "explorer_scope"

_Insertion = tuple[int, str]  # An offset in the query, and the text to insert there.


def build_scope_parameters(unit_ids: Iterable[int], element_ids: Iterable[str]) -> dict[str, list[int | str]]:
    """Return the parameters of a restricted query. `element_ids` are the nodes in scope that have no `owner`."""
    return {_SCOPE_PARAMETER: [*unit_ids, *element_ids]}


def add_scope_predicates(cypher: str) -> str:
    """Return `cypher`, which must be valid, restricted to the scope that `build_scope_parameters` describes."""
    insertions: list[_Insertion] = []
    _restrict_clauses(tokenize_cypher(cypher), insertions, starts_with_pattern=False)
    # Insert from the end, so that offsets stay valid and insertions at one offset keep their order.
    for offset, text in reversed(sorted(insertions, key=itemgetter(0))):  # noqa: C413
        cypher = cypher[:offset] + text + cypher[offset:]
    return cypher


def _restrict_clauses(tokens: list[CypherToken], insertions: list[_Insertion], *, starts_with_pattern: bool) -> None:
    pattern: list[CypherToken] | None = [] if starts_with_pattern else None
    for index, token in enumerate(tokens):
        previous_text = tokens[index - 1].text.upper() if index else ""
        next_text = tokens[index + 1].text if index + 1 < len(tokens) else ""
        # Keywords are not reserved: a property, label, alias, variable or map key may be spelled like one.
        is_identifier = previous_text in (".", ":", "AS") or next_text in (":", "=", ".")
        keyword = "" if is_identifier else token.text.upper()
        if pattern is not None and keyword in PATTERN_TERMINATORS:
            _restrict_pattern(pattern, insertions)
            pattern = None
        if keyword == "MATCH":
            pattern = []
        elif pattern is not None:
            pattern.append(token)
        is_subquery = token.text == "{" and previous_text in ("COUNT", "EXISTS")
        _restrict_clauses(token.children, insertions, starts_with_pattern=is_subquery)
    if pattern:
        _restrict_pattern(pattern, insertions)


def _restrict_pattern(pattern: list[CypherToken], insertions: list[_Insertion]) -> None:
    for path in _split_paths(pattern):
        nodes = find_node_patterns(path, include_quantified=False) or find_node_patterns(path, include_quantified=True)
        named_nodes = [node for node in nodes if get_node_variable(node)]
        # No edge leaves a program, so one node restricts a path to the program. A path may still cross versions
        # within it, so every named node is restricted.
        for node in named_nodes or nodes[:1]:
            variable = get_node_variable(node) or f"explorer_node_{node.start}"
            if not named_nodes:
                insertions.append((node.start + 1, variable + " "))
            predicate = f"coalesce({variable}.owner, elementId({variable})) IN ${_SCOPE_PARAMETER}"
            if where_token := next((child for child in node.children if child.text.upper() == "WHERE"), None):
                insertions += [(where_token.end, f" {predicate} AND ("), (node.end - 1, ")")]
            else:
                insertions.append((node.end - 1, f" WHERE {predicate}"))


def _split_paths(pattern: list[CypherToken]) -> list[list[CypherToken]]:
    paths: list[list[CypherToken]] = [[]]
    for token in pattern:
        if token.text == ",":
            paths.append([])
        else:
            paths[-1].append(token)
    return paths
