"""A rule's matches across a pipeline: the pass that introduced each, and the history of their number."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from explorer.queries.cypher.lexer import CypherToken, tokenize_cypher
from explorer.queries.history.analysis import (
    CountDelta,
    History,
    aggregate_deltas,
    compute_history,
    fetch_lifetimes,
    require_pipeline,
)
from explorer.queries.history.blame import Blame, BlameResolver
from explorer.queries.matching.keys import match_by_keys
from explorer.queries.programs.scope import Scope
from explorer.queries.rules.execution import ConfiguredRule, RuleMatch
from explorer.queries.rules.op_counts import fetch_op_counts
from explorer.queries.rules.rule import Rule

# With any of these, a query's result for a function may change while the function does not.
_NONLOCAL_SCHEMA_NAMES = {"CALLS", "REFERS_TO", "Module", "Program"}
_PAGINATION_KEYWORDS = {"LIMIT", "SKIP", "OFFSET"}
_AGGREGATE_FUNCTIONS = {"COUNT", "COLLECT", "SUM", "MIN", "MAX", "AVG"}
_WORD = re.compile(r"\w+")
# Keys that identify a match in the previous dump, the most reliable first. Passes rewrite types and attributes.
_IDENTITY_KEYS: tuple[Callable[[RuleMatch], Hashable], ...] = (
    lambda match: match.node.element_id,
    lambda match: (match.fingerprint, match.node.loc, match.node.magic, match.context_digest),
    lambda match: (match.fingerprint, match.node.loc, match.context_digest),
    lambda match: (match.fingerprint, match.node.loc),
    lambda match: (match.node.function, match.node.name, match.node.loc),
    lambda match: match.fingerprint,
    lambda match: (match.node.function, match.node.name),
    lambda match: match.node.function,
)


@dataclass(frozen=True)
class MatchOrigin:
    """`module` is the first dump that shows a match. If the log does not determine `pass_`, `note` says why."""

    module: int
    pass_: str | None
    note: str | None


class ProvenanceTracker:
    """Tracks one rule's matches through `scope`, which is the whole pipeline.

    A function-local rule runs once, on all unit versions. Any other rule runs on each module that changed.
    """

    def __init__(self, scope: Scope, configured_rule: ConfiguredRule) -> None:
        self._scope, self._configured_rule = scope, configured_rule
        self._is_local = is_function_local(configured_rule.rule)
        self._matches_by_module: dict[int, list[RuleMatch]] = {}

    def find_origins(self, module_index: int, matches: Sequence[RuleMatch]) -> list[MatchOrigin]:
        """Return, for each of `matches` in module `module_index`, the start of the run of dumps that contain it."""
        modules = self._scope.modules
        # Both are keyed by the index in `matches`. `tracked` holds each match as it appears in `module_index`.
        tracked = dict(enumerate(matches))
        first_occurrences: dict[int, tuple[int, RuleMatch]] = {}
        while tracked and (previous_index := modules[module_index].previous) is not None:
            if modules[module_index].changed:
                keys, previous_matches = list(tracked), self._fetch_module_matches(previous_index)
                pairs = match_by_keys(previous_matches, list(tracked.values()), _IDENTITY_KEYS)
                predecessors = {keys[new_index]: previous_matches[old_index] for new_index, old_index in pairs.items()}
                first_occurrences |= {key: (module_index, tracked[key]) for key in keys if key not in predecessors}
                tracked = predecessors
            module_index = previous_index
        first_occurrences |= {key: (module_index, match) for key, match in tracked.items()}
        occurrences = [first_occurrences[key] for key in range(len(matches))]
        blames = self._blame_matches(occurrences)
        return [self._to_origin(index, blame) for (index, _), blame in zip(occurrences, blames, strict=True)]

    def build_history(self, function: str | None) -> History:
        """Return the history of the number of matches, in `function` or in the whole program."""
        require_pipeline(self._scope)
        if self._is_local and all(match.node.owner is not None for match in self._all_matches):
            return compute_history(self._scope, Counter(match.node.owner or 0 for match in self._all_matches), function)
        # The module index, one of the function's matches, and the change in their number.
        changes: list[tuple[int, RuleMatch, int]] = []
        for module in self._scope.modules:
            if module.previous is None or module.changed:
                old_matches = [] if module.previous is None else self._fetch_module_matches(module.previous)
                new_matches = self._fetch_module_matches(module.index)
                amounts = Counter(match.node.function for match in new_matches)
                amounts.subtract(match.node.function for match in old_matches)
                samples = {match.node.function: match for match in [*old_matches, *new_matches]}
                changes += [
                    (module.index, samples[name], amount)
                    for name, amount in amounts.items()
                    if amount and (function is None or name == function.lstrip("@"))
                ]
        blames = self._blame_matches([(index, match) for index, match, _ in changes])
        deltas = [
            CountDelta(index, blame, match.node.function, amount)
            for (index, match, amount), blame in zip(changes, blames, strict=True)
        ]
        return aggregate_deltas(self._scope, deltas)

    def _fetch_module_matches(self, module_index: int) -> list[RuleMatch]:
        if self._is_local:
            return [match for match in self._all_matches if match.node.first <= module_index <= match.node.last]
        module = self._scope.modules[module_index]
        while not module.changed and module.previous is not None:
            module = self._scope.modules[module.previous]
        if module.index not in self._matches_by_module:
            self._matches_by_module[module.index] = self._run_rule(self._scope.with_module(module))
        return self._matches_by_module[module.index]

    @cached_property
    def _all_matches(self) -> list[RuleMatch]:
        return self._run_rule(self._scope)

    def _run_rule(self, scope: Scope) -> list[RuleMatch]:
        """Return the definite matches in `scope`: those that are neither unknown nor skipped."""
        op_counts = fetch_op_counts(scope)
        if not op_counts.count_examined(self._configured_rule.rule):
            return []
        matches = self._configured_rule.find_matches(scope, op_counts)
        return [match for match in matches if not match.row.is_unknown and not match.row.is_skipped]

    def _blame_matches(self, occurrences: Sequence[tuple[int, RuleMatch]]) -> list[Blame]:
        """Return the cause of each (module index, match) pair's appearance or disappearance in that module."""
        owners = {match.node.owner for _, match in occurrences if match.node.owner is not None}
        lifetimes = {row.unit_id: row for row in fetch_lifetimes(self._scope, owners, include_superseded=True)}
        changes = []
        for module_index, match in occurrences:
            owner, function = match.node.owner, match.node.function
            if owner in lifetimes and (lifetime := lifetimes[owner]).first_module == module_index:
                changes.append((module_index, function, lifetime.predecessor_id, lifetime.is_first_seen))
            else:
                changes.append((module_index, function, owner, False))
        resolver = BlameResolver(self._scope, {old_id for _, _, old_id, _ in changes if old_id is not None})
        blames = {change: resolver.blame_change(*change) for change in set(changes)}
        return [blames[change] for change in changes]

    def _to_origin(self, module_index: int, blame: Blame) -> MatchOrigin:
        if blame.module_index is None:
            return MatchOrigin(module_index, None, blame.reason)
        note = f"or {blame.alternative}" if blame.alternative else None
        return MatchOrigin(module_index, self._scope.modules[blame.module_index].pass_, note)


def is_function_local(rule: Rule) -> bool:
    """Return whether the matches of `rule` in a function depend only on that function.

    False is the conservative result: it costs a run for each module. A rule in Python is never local.
    """
    tokens = list(_flatten_tokens(tokenize_cypher(rule.cypher or "")))
    # Words in string literals count, because a query may test `type(edge) = 'CALLS'`.
    words = {word for token in tokens for word in _WORD.findall(token.text)}
    if not tokens or words & _NONLOCAL_SCHEMA_NAMES or _PAGINATION_KEYWORDS.intersection(map(str.upper, words)):
        return False
    # The joins and aggregations of the built-in rules are known to stay within one function.
    return bool(rule.pack) or not _may_combine_functions(tokens)


def _flatten_tokens(tokens: Sequence[CypherToken]) -> Iterator[CypherToken]:
    """Yield `tokens` and the contents of their bracketed groups, in source order."""
    stack = list(reversed(tokens))
    while stack:
        yield (token := stack.pop())
        stack += reversed(token.children)


def _may_combine_functions(tokens: Sequence[CypherToken]) -> bool:
    """Return whether `tokens` have a second MATCH, an aggregation, or a further pattern that starts at a label."""
    if sum(token.text.upper() == "MATCH" for token in tokens) > 1:
        return True
    return any(
        previous.text.upper() in _AGGREGATE_FUNCTIONS
        or (previous.text in ("{", ",") and any(item.text == ":" for item in token.children[:2]))
        for previous, token in pairwise(tokens)
        if token.text == "("
    )
