"""Matching two sequences by a series of keys, from the most to the least specific."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

Old = TypeVar("Old")
New = TypeVar("New")


def match_by_keys(
    old_items: Sequence[Old], new_items: Sequence[New], key_functions: Iterable[Callable[[Old | New], Hashable]]
) -> dict[int, int]:
    """Return a one-to-one map from indices of `new_items` to indices of `old_items`.

    Each key function pairs the items that are still unmatched and have equal keys, first with first.
    """
    pairs: dict[int, int] = {}
    unmatched_old = list(range(len(old_items)))
    for get_key in key_functions:
        if len(pairs) == len(new_items) or not unmatched_old:
            break
        candidates: defaultdict[Hashable, list[int]] = defaultdict(list)
        for old_index in reversed(unmatched_old):
            candidates[get_key(old_items[old_index])].append(old_index)
        for new_index, item in enumerate(new_items):
            if new_index not in pairs and (old_indices := candidates.get(get_key(item))):
                pairs[new_index] = old_indices.pop()
        unmatched_old = [index for old_indices in candidates.values() for index in reversed(old_indices)]
    return pairs
