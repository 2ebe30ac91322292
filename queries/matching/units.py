"""Matching the functions and module-level ops of two scopes by their symbol paths."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from explorer.queries.cypher.query import load_query
from explorer.queries.programs.scope import Scope

UNITS = load_query(__package__, "units.cypher")


class UnitVersion(NamedTuple):
    """One stored version of a unit. Module-level ops that share values have the id of the first as `group_id`."""

    id: int
    group_id: int
    symbol: Any  # A `sym_name` attribute, which invalid IR may give any type, or None.
    op: str
    is_function: bool
    line: int | None
    first_module: int
    digest: str | None
    child_ids: list[int]

    @property
    def display_name(self) -> str:
        return self.symbol or f"({self.op})"


def fetch_unit_versions(scope: Scope) -> list[UnitVersion]:
    """Return the units of `scope` in source order."""
    return UNITS.fetch_value(scope.database, list[UnitVersion], units=scope.unit_ids)


def match_units(
    old_scope: Scope, old_units: Sequence[UnitVersion], new_scope: Scope, new_units: Sequence[UnitVersion]
) -> Iterator[tuple[UnitVersion | None, UnitVersion | None]]:
    """Yield (old, new) pairs, with None for the missing side of a unit that was added or removed.

    A group is represented by its first unit. Units with equal paths and equal digests are omitted.
    """
    old_by_path, new_by_path = _group_by_path(old_scope, old_units), _group_by_path(new_scope, new_units)
    for path in dict.fromkeys([*new_by_path, *old_by_path]):
        old_candidates, new_candidates = old_by_path.get(path, []), new_by_path.get(path, [])
        common_digests = _count_digests(old_candidates) & _count_digests(new_candidates)
        yield from zip_longest(
            _exclude_digests(old_candidates, common_digests), _exclude_digests(new_candidates, common_digests)
        )


def _group_by_path(scope: Scope, units: Sequence[UnitVersion]) -> dict[Hashable, list[UnitVersion]]:
    """Group `units` by their chunk, their own name and the names of their ancestors."""
    parents = {child_id: unit for unit in units for child_id in unit.child_ids}
    units_by_path: defaultdict[Hashable, list[UnitVersion]] = defaultdict(list)
    for unit in units:
        names, ancestor = [unit.symbol or unit.op], parents.get(unit.id)
        while ancestor:
            names.append(ancestor.symbol or ancestor.op)
            ancestor = parents.get(ancestor.id)
        if unit.id == unit.group_id:
            chunk_index = unit.first_module if len(scope.modules) > 1 else 0
            units_by_path[chunk_index, unit.is_function, *names].append(unit)
    return units_by_path


def _count_digests(units: Sequence[UnitVersion]) -> Counter[str]:
    return Counter(unit.digest for unit in units if unit.digest)


def _exclude_digests(units: Sequence[UnitVersion], digests: Counter[str]) -> Iterator[UnitVersion]:
    """Yield `units`, skipping the first one for each occurrence of its digest in `digests`."""
    remaining = digests.copy()
    for unit in units:
        if unit.digest and remaining[unit.digest] > 0:
            remaining[unit.digest] -= 1
        else:
            yield unit
