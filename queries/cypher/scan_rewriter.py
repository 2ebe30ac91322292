"""The rewrite that makes a query scan only its scope.

Scope predicates only filter the output of the planner's own scan, which may be every op in the database. So in each
pattern that uses no earlier variable, one node is bound first, by a traversal from the scope's units. The rewrite does
not change the result rows.
"""

from explorer.queries.cypher.lexer import CypherToken, find_token_index, tokenize_cypher, walk_tokens
from explorer.queries.cypher.patterns import (
    LABEL_TERMINATORS,
    PATTERN_TERMINATORS,
    find_node_patterns,
    get_node_variable,
)

UNITS_PARAMETER = "explorer_units"
_SCAN_TEMPLATE = (
    "CALL () {{ MATCH (explorer_unit:Unit) WHERE explorer_unit.id IN ${parameter} "
    "MATCH (explorer_unit)-[:CONTAINS*0..]->({variable}) RETURN DISTINCT {variable} }} "
)
# The labels of nodes that have an `owner`, and the types of edges that join only such nodes.
_OWNED_LABELS = {"Op", "Loop", "Call", "Value", "Argument", "Result", "Buffer", "Tensor", "Block", "Function", "Unit"}
_OWNED_EDGE_TYPES = {"FLOWS_TO", "WRITES", "BRANCHES_TO"}


def add_scope_scans(cypher: str) -> str:
    """Return an equivalent of `cypher`, which must be valid, that takes the scope's unit ids as `UNITS_PARAMETER`."""
    for offset, variable in sorted(_find_scans(tokenize_cypher(cypher), set()), reverse=True):
        scan = _SCAN_TEMPLATE.format(parameter=UNITS_PARAMETER, variable=variable)
        cypher = cypher[:offset] + scan + cypher[offset:]
    return cypher


def _find_scans(tokens: list[CypherToken], outer_names: set[str]) -> list[tuple[int, str]]:
    """Return the offset of each `MATCH` that needs a scan, with the variable that the scan binds."""
    scans, bound_names = [], set(outer_names)
    for index, token in enumerate(tokens):
        text = token.text.upper()
        previous_texts = [previous.text.upper() for previous in tokens[max(index - 2, 0) : index]]
        if text == "UNION":
            bound_names = set(outer_names)
        elif text == "MATCH" and previous_texts[-1:] not in (["OPTIONAL"], ["."], ["AS"], [":"]):
            remainder = tokens[index + 1 :]
            pattern = remainder[: find_token_index(remainder, PATTERN_TERMINATORS)]
            if variable := _select_scan_variable(pattern, bound_names):
                scans.append((token.start, variable))
        elif text == "{" and (previous_texts[-1:] == ["CALL"] or previous_texts == ["CALL", "("]):
            scans += _find_scans(token.children, bound_names)
        # An over-approximation: any earlier name may be a variable.
        bound_names.update(descendant.text for descendant in walk_tokens([token]) if descendant.is_name)
    return scans


def _select_scan_variable(pattern: list[CypherToken], bound_names: set[str]) -> str | None:
    """Return the variable of a node that has an `owner`, preferring one with a predicate. None means no scan."""
    nodes = [node for node in find_node_patterns(pattern, include_quantified=False) if get_node_variable(node)]
    if any(get_node_variable(node) in bound_names for node in nodes):
        return None
    owned_nodes = [node for node in nodes if _has_owned_labels(node)] or (nodes if _is_owned_edge(pattern) else [])
    return get_node_variable(max(owned_nodes, key=lambda node: len(node.children))) if owned_nodes else None


def _has_owned_labels(node: CypherToken) -> bool:
    after_variable = node.children[1:]
    label_texts = {token.text for token in after_variable[: find_token_index(after_variable, LABEL_TERMINATORS)]}
    return bool(label_texts) and label_texts <= {*_OWNED_LABELS, ":", "|", "&"}


def _is_owned_edge(pattern: list[CypherToken]) -> bool:
    """Return whether `pattern` is a single edge, like `(a)-[:FLOWS_TO]->(b)`, whose type implies owned end nodes."""
    edges = [token for token in pattern if token.text == "["]
    if len(edges) != 1 or sum(token.text == "(" for token in pattern) != 2:
        return False
    edge_texts = {token.text for token in edges[0].children}
    return bool(edge_texts & _OWNED_EDGE_TYPES) and not edge_texts & {"*", "!", "|"}
