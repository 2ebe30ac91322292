"""Validation of a user's rule. An error that made it match nothing would otherwise look like a pass."""

import re
from collections.abc import Mapping
from typing import Any

from explorer.core.database import Database
from explorer.core.errors import QuestionError
from explorer.queries.adhoc import executor
from explorer.queries.cypher.lexer import compute_nesting_depth, tokenize_cypher, walk_tokens
from explorer.queries.cypher.validation import ATTRIBUTE_PREFIX, find_schema_violations
from explorer.queries.rules.rule import Rule, RuleError

_NON_QUERY_KEYWORDS = ("EXPLAIN", "PROFILE", "SHOW", "USE", "TERMINATE")
_MAX_NESTING_DEPTH = 100


def validate_rule(database: Database, rule: Rule, parameters: Mapping[str, Any]) -> list[str]:
    """Raise `RuleError` for a syntax error, a write, a missing parameter or a name that is not in the schema.

    Return a warning for each attribute that the rule reads and that no node in the database has.
    """
    cypher = rule.cypher or ""
    tokens = tokenize_cypher(cypher)
    if compute_nesting_depth(tokens) > _MAX_NESTING_DEPTH:
        raise RuleError(rule.file, f"its brackets nest more than {_MAX_NESTING_DEPTH} levels deep.")
    if not tokens or tokens[0].text.upper() in _NON_QUERY_KEYWORDS:
        raise RuleError(rule.file, "a rule is a query that returns the offending node: MATCH … RETURN op")
    try:
        warnings = executor.validate_query(database, cypher, parameters)
    except QuestionError as error:
        raise RuleError(rule.file, str(error)) from error
    if not any(token.text.upper() == "RETURN" for token in tokens):
        raise RuleError(rule.file, "a rule must return the offending node, but this one has no RETURN clause.")
    if missing_names := find_parameter_names(cypher) - parameters.keys():
        name = min(missing_names)
        raise RuleError(rule.file, f"${name} has no value. Set it with --param {name}=VALUE.")
    if violations := find_schema_violations(cypher, parameters):
        raise RuleError(rule.file, violations[0].message, violations[0].line)
    absent_attributes = {name for warning in warnings for name in re.findall(rf"`({ATTRIBUTE_PREFIX}[^`]*)`", warning)}
    return [f"{rule.id} reads {name}, which nothing in the database has." for name in sorted(absent_attributes)]


def find_parameter_names(cypher: str) -> set[str]:
    """Return the names of the `$parameters` that `cypher` uses outside comments and string literals."""
    texts = (token.text for token in walk_tokens(tokenize_cypher(cypher)))
    return {text[1:] for text in texts if text.startswith("$") and len(text) > 1}
