"""Checking the labels, edge types and properties of a query against `core/schema.toml`.

Neo4j accepts any name, so a misspelled one would silently match nothing.
"""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, Literal, NamedTuple

from explorer.queries.cypher.lexer import CypherToken, find_token_index, tokenize_cypher
from explorer.queries.cypher.patterns import LABEL_TERMINATORS

ATTRIBUTE_PREFIX = "attr_"
_SUBQUERY_KEYWORDS = ("CALL", "COLLECT", "COUNT", "EXISTS")
_LABEL_OPERATORS = (":", "|", "&", "!")
_SCHEMA_HINT = "See docs/schema.md for the valid names."

_ElementKind = Literal["node", "edge", "any"]


@dataclass(frozen=True)
class Schema:
    """The properties that a node with each label, or an edge of each type, may have."""

    labels: Mapping[str, frozenset[str]]
    edge_types: Mapping[str, frozenset[str]]

    @cached_property
    def labels_and_edge_types(self) -> Mapping[str, frozenset[str]]:
        return {**self.labels, **self.edge_types}

    @cached_property
    def all_properties(self) -> frozenset[str]:
        return frozenset().union(*self.labels_and_edge_types.values())

    def get_allowed_properties(self, labels: set[str]) -> frozenset[str]:
        """Return the properties of any of `labels`, or all properties if `labels` is empty or has an unknown one."""
        if not labels or not labels <= self.labels_and_edge_types.keys():
            return self.all_properties
        return frozenset().union(*(self.labels_and_edge_types[label] for label in labels))


class SchemaViolation(NamedTuple):
    """A name that the schema does not allow, on a line of the query that is numbered from 1."""

    line: int
    message: str


@cache
def load_schema() -> Schema:
    """Return the schema that `core/schema.toml` declares."""
    tables = tomllib.loads(files("explorer.core").joinpath("schema.toml").read_text(encoding="utf-8"))
    labels: dict[str, frozenset[str]] = {}
    for table in tables["nodes"]:
        for label in table["labels"]:
            labels[label] = labels.get(label, frozenset()) | set(table["properties"])
    return Schema(labels, {edge_type: frozenset(properties) for edge_type, properties in tables["edges"].items()})


def find_schema_violations(cypher: str, parameters: Mapping[str, Any]) -> list[SchemaViolation]:
    """Return the unknown labels and edge types of `cypher`, then the properties that their node or edge cannot have.

    `attr_*` properties are always allowed, and so are the keys of map literals and of the maps in `parameters`.
    The check recurses into brackets, so limit the nesting depth of a user's query first.
    """
    collector = _NameCollector(map_keys=set(_iterate_map_keys(parameters)))
    collector.visit_tokens(tokenize_cypher(cypher), is_map=False)
    return [
        SchemaViolation(cypher.count("\n", 0, token.start) + 1, message)
        for token, message in [*_check_labels(collector), *_check_properties(collector)]
    ]


class _PropertyUse(NamedTuple):
    """A property of `variable`, or a key in the property map of a pattern that has `labels`."""

    token: CypherToken
    variable: str | None
    labels: set[str]


@dataclass
class _NameCollector:
    """Collects the names that a query uses.

    `pattern_labels` has, for each pattern variable, the labels of each of its occurrences.
    `rebound_variables` are those that `AS` or a list comprehension binds.
    """

    map_keys: set[str]
    label_uses: list[tuple[CypherToken, _ElementKind]] = field(default_factory=list)
    property_uses: list[_PropertyUse] = field(default_factory=list)
    pattern_labels: dict[str, list[set[str]]] = field(default_factory=dict)
    rebound_variables: set[str] = field(default_factory=set)

    def infer_labels(self, variable: str | None) -> set[str]:
        """Return the labels that `variable` may have, or none if it is rebound or is first bound without a label."""
        occurrences = self.pattern_labels.get(variable or "", [set()])
        return set() if variable in self.rebound_variables or not occurrences[0] else set().union(*occurrences)

    def visit_tokens(self, tokens: list[CypherToken], *, is_map: bool) -> None:
        """Record the names in `tokens`. `is_map` means that they are the entries of a map literal or projection."""
        padded_texts = ["", "", *(token.text.upper() for token in tokens), ""]
        for index, token in enumerate(tokens):
            second_previous_text, previous_text, text, next_text = padded_texts[index : index + 4]
            if text == ":" and not (is_map and second_previous_text in ("", ",")):
                self._visit_label_expression(tokens[index + 1 :], "any")
            elif token.is_name and is_map and previous_text in ("", ",") and next_text == ":":
                self.map_keys.add(_unquote_name(token))
            elif token.is_name and previous_text == "." and second_previous_text != ".":
                self._visit_member(tokens, index, next_text)
            elif token.is_name and (previous_text == "AS" or (next_text == "IN" and not index)):
                self.rebound_variables.add(token.text)
            elif text == "[" and index and tokens[index - 1].text in self.pattern_labels and len(token.children) == 1:
                if token.children[0].text[0] in "'\"":
                    self.property_uses.append(_PropertyUse(token.children[0], tokens[index - 1].text, set()))
            elif text == "[" and previous_text == "-" and next_text == "-":
                self._visit_pattern(token.children, "edge")
            elif text == "(" and _is_node_pattern(token, previous_text, next_text):
                self._visit_pattern(token.children, "node")
            else:
                follows_call_scope = (second_previous_text, previous_text) == ("CALL", "(")
                is_subquery = previous_text in _SUBQUERY_KEYWORDS or follows_call_scope
                self.visit_tokens(token.children, is_map=text == "{" and not is_subquery)

    def _visit_member(self, tokens: list[CypherToken], index: int, next_text: str) -> None:
        """Record `tokens[index]`, which follows a dot, unless it is a function, a nested field or a parameter's key."""
        receiver = tokens[index - 2].text if index > 1 else ""
        is_nested_field = (index > 2 and tokens[index - 3].text == ".") or (
            receiver == "(" and index > 3 and tokens[index - 4].text == "."
        )
        if next_text != "(" and not is_nested_field and not receiver.startswith("$"):
            self.property_uses.append(_PropertyUse(tokens[index], receiver, set()))

    def _visit_pattern(self, tokens: list[CypherToken], kind: _ElementKind) -> None:
        labels_end = find_token_index(tokens, LABEL_TERMINATORS)
        colon_index = find_token_index(tokens[:labels_end], (":", "IS"))
        labels = self._visit_label_expression(tokens[colon_index + 1 : labels_end], kind)
        if colon_index and tokens[0].is_name:
            self.pattern_labels.setdefault(tokens[0].text, []).append(labels)
        remainder = tokens[labels_end:]
        if remainder and remainder[0].text == "{":
            entries = remainder.pop(0).children
            keys = [token for index, token in enumerate(entries) if not index or entries[index - 1].text == ","]
            self.property_uses += [_PropertyUse(key, None, labels) for key in keys]
            self.visit_tokens(entries, is_map=True)
        self.visit_tokens(remainder, is_map=False)

    def _visit_label_expression(self, tokens: list[CypherToken], kind: _ElementKind) -> set[str]:
        """Record the labels that `tokens` begin with. Return them, or none if a match need not have any of them."""
        labels, may_match_other_labels, previous_text = set(), False, ":"
        for token, next_text in zip(tokens, [*(token.text for token in tokens[1:]), ""], strict=False):
            # In a list comprehension, `|` also introduces the projection.
            is_projection = (
                kind == "any" and previous_text == "|" and (next_text in (".", "(") or not token.text[0].isupper())
            )
            is_operand = previous_text in _LABEL_OPERATORS and not is_projection
            if is_operand and token.is_name and token.text.upper() != "CASE":
                self.label_uses.append((token, kind))
                labels.add(_unquote_name(token))
            elif is_operand and token.text == "(":
                labels |= self._visit_label_expression(token.children, kind)
                may_match_other_labels = True
            elif token.text in ("!", "%"):
                may_match_other_labels = True
            elif token.text not in _LABEL_OPERATORS:
                break
            previous_text = token.text
        return set() if may_match_other_labels else labels


def _check_labels(collector: _NameCollector) -> Iterator[tuple[CypherToken, str]]:
    schema = load_schema()
    valid_names = {"node": schema.labels, "edge": schema.edge_types, "any": schema.labels_and_edge_types}
    for token, kind in collector.label_uses:
        if (name := _unquote_name(token)) not in valid_names[kind]:
            noun = "edge type" if kind == "edge" else "label"
            yield token, f"the graph has no {noun} {name}. {_suggest_name(name, valid_names[kind]) or _SCHEMA_HINT}"


def _check_properties(collector: _NameCollector) -> Iterator[tuple[CypherToken, str]]:
    schema = load_schema()
    for token, variable, pattern_labels in collector.property_uses:
        name = _unquote_name(token)
        labels = pattern_labels or collector.infer_labels(variable)
        allowed_properties = schema.get_allowed_properties(labels)
        is_map_key = variable is not None and variable not in collector.pattern_labels and name in collector.map_keys
        if name in allowed_properties or name.startswith(ATTRIBUTE_PREFIX) or is_map_key:
            continue
        if name in schema.all_properties:
            valid_labels = [label for label, properties in schema.labels_and_edge_types.items() if name in properties]
            yield token, f"{' or '.join(sorted(labels))} has no property {name}. It is on {', '.join(valid_labels)}."
        else:
            attribute_hint = f"An attribute is written {ATTRIBUTE_PREFIX}{name}. {_SCHEMA_HINT}"
            hint = _suggest_name(name, allowed_properties) or attribute_hint
            yield token, f"the graph has no property {name}. {hint}"


def _is_node_pattern(group: CypherToken, previous_text: str, next_text: str) -> bool:
    """Return whether the parenthesized `group` is a node pattern rather than an expression or a subpath."""
    first_text, second_text = ([child.text.upper() for child in group.children[:2]] + ["", ""])[:2]
    has_pattern_syntax = first_text in (":", "{", "WHERE") or (
        second_text in ("", ":", "{", "WHERE", "IS") and first_text != "("
    )
    is_in_pattern_position = (
        previous_text in ("MATCH", "-", ">")
        or (previous_text in ("", ",", "=", "(", "WHERE", "AND", "OR", "NOT") and next_text in ("-", "<"))
        or (previous_text in ("", ",", "=") and ":" in (first_text, second_text))
    )
    # `(a:Op OR a.line > 1)` and `(a IS NULL)` are expressions.
    head = group.children[: find_token_index(group.children, LABEL_TERMINATORS)]
    is_expression = any(token.text.upper() in (".", "AND", "OR", "XOR", "NULL") for token in head)
    return has_pattern_syntax and is_in_pattern_position and not is_expression


def _unquote_name(token: CypherToken) -> str:
    return token.text.strip("`'\"")


def _suggest_name(name: str, valid_names: Iterable[str]) -> str | None:
    candidates = sorted(valid_names)
    case_variants = [candidate for candidate in candidates if candidate.lower() == name.lower()]
    suggestions = case_variants or get_close_matches(name, candidates, 1)
    return f"Did you mean {suggestions[0]}?" if suggestions else None


def _iterate_map_keys(value: Any) -> Iterator[str]:
    """Yield the keys of every map in `value`, at any depth."""
    if isinstance(value, Mapping):
        yield from value
        yield from _iterate_map_keys(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _iterate_map_keys(item)
