"""Execution of one rule on one scope."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import msgspec
import neo4j.graph

from explorer.core.errors import QuestionError
from explorer.queries.adhoc import executor
from explorer.queries.cypher.query import load_query
from explorer.queries.cypher.scan_rewriter import UNITS_PARAMETER, add_scope_scans
from explorer.queries.programs.scope import Scope
from explorer.queries.rules.deadline import run_with_timeout
from explorer.queries.rules.op_counts import ScopeOpCounts
from explorer.queries.rules.rule import CheckFunction, Rule, RuleError, RuleRow

NODE_DETAILS = load_query(__package__, "node_details.cypher")
# Whitespace and printer-generated names: values, blocks, aliases, magics, and the suffixes that make TIR names unique.
_UNSTABLE_TEXT = re.compile(r"[%^][\w$.#-]+|#\w+(?![\w.<])|(?<=[A-Za-z])_\d+\b|\s+")


class MatchedNode(msgspec.Struct, frozen=True, array_like=True):
    """The node that a rule returned.

    It is in the modules `first` to `last`. `neighbor_names` are the names of the ops one `FLOWS_TO` edge away.
    """

    element_id: str
    kind: str
    name: str | None
    text: str | None
    types: list[str] | str  # The loader stores a very long list as JSON text.
    loc: str | None
    line: int | None
    magic: int | None
    function: str | None
    file: str | None
    owner: int | None
    order: int | None
    first: int
    last: int
    neighbor_names: list[str]


@dataclass(frozen=True)
class RuleMatch:
    """One row of a rule's result, with the details of its node."""

    rule_id: str
    row: RuleRow
    node: MatchedNode

    @cached_property
    def fingerprint(self) -> str:
        """A digest that is stable when values are renumbered or lines move. Similar ops in one function share it."""
        node = self.node
        # A function keeps its identity when its signature changes.
        is_identified_by_name = node.kind in ("function", "module", "program")
        text = "" if is_identified_by_name else _UNSTABLE_TEXT.sub("", node.text or "")
        types = [] if is_identified_by_name else node.types
        op_name = node.name if node.kind == "op" else None
        return _compute_digest(self.rule_id, node.function, node.kind, op_name, text, types)

    @property
    def context_digest(self) -> str:
        """A digest that distinguishes most matches with equal fingerprints, but changes with the neighboring ops."""
        return _compute_digest(self.node.neighbor_names)[:6]


@dataclass(frozen=True)
class ConfiguredRule:
    """A rule, with values for its parameters and a timeout."""

    rule: Rule
    parameters: Mapping[str, Any]
    timeout_seconds: float | None

    def find_matches(self, scope: Scope, op_counts: ScopeOpCounts) -> list[RuleMatch]:
        """Return a match for each distinct row of the rule, in source order. `op_counts` must be those of `scope`.

        Raise `RuleError` if the rule fails or times out, or if its first column is not a node.
        """
        rule = self.rule
        all_rows = self._execute_check(rule.check, scope) if rule.check else self._execute_cypher(scope, op_counts)
        rows = list(dict.fromkeys(all_rows))
        if not rows:
            return []
        nodes = NODE_DETAILS.fetch_value(
            scope.database, list[MatchedNode], nodes=list({row.element_id for row in rows})
        )
        nodes_by_id = {node.element_id: node for node in nodes}
        return sorted((RuleMatch(rule.id, row, nodes_by_id[row.element_id]) for row in rows), key=_get_sort_key)

    def _execute_check(self, check: CheckFunction, scope: Scope) -> list[RuleRow]:
        if self.timeout_seconds is None:
            return list(check(scope, self.parameters))
        try:
            return run_with_timeout(
                lambda database: list(check(replace(scope, database=database), self.parameters)),
                scope.database,
                self.timeout_seconds,
            )
        except TimeoutError as error:
            cause = f"The rule was stopped after {self.timeout_seconds:g} s. Pass a larger --timeout to let it finish."
            raise RuleError(self.rule.file, cause) from error

    def _execute_cypher(self, scope: Scope, op_counts: ScopeOpCounts) -> list[RuleRow]:
        cypher = self.rule.parameterize_cypher()
        if op_counts.is_small:
            cypher = add_scope_scans(cypher)
        parameters = {**self.parameters, UNITS_PARAMETER: scope.unit_ids}
        try:
            result = executor.execute_query(
                scope.database, cypher, parameters, timeout_seconds=self.timeout_seconds, scope=scope, is_validated=True
            )
        except QuestionError as error:
            raise RuleError(self.rule.file, str(error)) from error
        records = [record for record in result.records if record[0] is not None]
        if not all(isinstance(record[0], neo4j.graph.Node) for record in records):
            cause = f"the first column must be the offending node, but `{result.columns[0]}` is not a node."
            raise RuleError(self.rule.file, f"{cause}\nFor example: RETURN op, 'what is wrong' AS message")
        return [_to_rule_row(record) for record in records]


def _to_rule_row(record: neo4j.Record) -> RuleRow:
    is_unknown, is_skipped = record.get("unknown") is True, record.get("skipped") is True
    return RuleRow(record[0].element_id, _format_message(record), is_unknown, is_skipped)


def _format_message(record: neo4j.Record) -> str | None:
    """Return the `message` column or, if it is null, the other scalar columns as `name = value` pairs."""
    if (message := record.get("message")) is not None:
        return str(message)
    columns = [(name, value) for name, value in dict(record).items() if name not in ("unknown", "skipped")]
    return ", ".join(f"{name} = {value}" for name, value in columns if isinstance(value, str | int | float)) or None


def _get_sort_key(match: RuleMatch) -> tuple[int, int, int, int, str]:
    node = match.node
    return node.first, node.line or 0, node.owner or 0, node.order or 0, match.row.message or ""


def _compute_digest(*parts: object) -> str:
    """Hash the `ascii` of `parts`. Baselines store the result, so each part must keep its exact type and value."""
    return sha256(ascii(parts).encode()).hexdigest()[:16]
