"""The op counts of a scope, summed from the counts that its units store, so that no op is visited."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from explorer.queries.cypher.globs import translate_globs
from explorer.queries.cypher.query import load_query
from explorer.queries.programs.scope import Scope
from explorer.queries.rules.rule import Rule

OP_COUNTS = load_query(__package__, "op_counts.cypher")
# A scope is small if it has at most this many ops, or if the database has at least this many times as many.
_MAX_SMALL_SCOPE_OPS = 5_000
_MIN_DATABASE_TO_SCOPE_RATIO = 20


@dataclass(frozen=True)
class ScopeOpCounts:
    """The number of ops of each name in a scope, functions included, and the attribute names of its modules."""

    counts_by_name: Mapping[str, int]
    module_attributes: Sequence[str]
    database_op_count: int

    def count_ops(self, globs: Sequence[str] = ()) -> int:
        """Return the number of ops whose name matches one of `globs`, or of all ops if `globs` is empty."""
        pattern = re.compile(translate_globs(globs or ["*"]))
        return sum(count for name, count in self.counts_by_name.items() if pattern.fullmatch(name))

    def count_examined(self, rule: Rule) -> int:
        """Return the number of ops that `rule` examines. Without any, a module with its attribute counts as one."""
        return self.count_ops(rule.examines) or int(rule.module_attribute in self.module_attributes)

    @property
    def dialects(self) -> set[str]:
        """The dialect prefixes of the op names and the module attributes."""
        return {name.partition(".")[0] for name in [*self.counts_by_name, *self.module_attributes]}

    @property
    def is_small(self) -> bool:
        """Whether scanning the scope is likely to be cheaper than filtering other programs out of an index lookup."""
        max_op_count = max(_MAX_SMALL_SCOPE_OPS, self.database_op_count // _MIN_DATABASE_TO_SCOPE_RATIO)
        return sum(self.counts_by_name.values()) <= max_op_count


def fetch_op_counts(scope: Scope) -> ScopeOpCounts:
    """Return the op counts of `scope`, excluding superseded tile graphs."""
    module_ids = [module.element_id for module in scope.modules]
    counts, module_attributes, database_op_count = OP_COUNTS.fetch_one(
        scope.database, tuple[list[tuple[str, int]], list[str], int], units=scope.unit_ids, modules=module_ids
    )
    return ScopeOpCounts(dict(counts), module_attributes, database_op_count)
