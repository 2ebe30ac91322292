"""Order-preserving alignment of two sequences, in the manner of patience diff."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")


def align_sequences(
    old_items: Sequence[Item], new_items: Sequence[Item], key_functions: Sequence[Callable[[Item], Hashable]]
) -> list[tuple[Item, Item]]:
    """Return (old, new) pairs that do not cross, in no particular order.

    The first key function is applied until it pairs nothing more, and later ones to the gaps that remain.
    """
    pairs: list[tuple[Item, Item]] = []
    worklist = [(old_items, new_items, 0)]
    while worklist:
        old_gap, new_gap, level = worklist.pop()
        if not old_gap or not new_gap or level == len(key_functions):
            continue
        get_key = key_functions[level]
        anchors = _find_anchors(list(map(get_key, old_gap)), list(map(get_key, new_gap)), allow_unbalanced=level > 0)
        pairs += [(old_gap[old_index], new_gap[new_index]) for old_index, new_index in anchors]
        next_level = level if anchors else level + 1
        for (old_start, new_start), (old_end, new_end) in pairwise([(-1, -1), *anchors, (len(old_gap), len(new_gap))]):
            worklist.append((old_gap[old_start + 1 : old_end], new_gap[new_start + 1 : new_end], next_level))
    return pairs


def _find_anchors(
    old_keys: list[Hashable], new_keys: list[Hashable], *, allow_unbalanced: bool
) -> list[tuple[int, int]]:
    """Return the index pairs of the common prefix and suffix, or else a longest increasing subsequence of equal keys.

    A key is balanced if it is equally frequent on both sides, so that its occurrences most likely correspond in order.
    If no key is balanced, `allow_unbalanced` selects the rarest common key.
    """
    min_length = min(len(old_keys), len(new_keys))
    prefix_length = next((index for index in range(min_length) if old_keys[index] != new_keys[index]), min_length)
    max_suffix_length = min_length - prefix_length
    suffix_length = next(
        (offset for offset in range(max_suffix_length) if old_keys[-1 - offset] != new_keys[-1 - offset]),
        max_suffix_length,
    )
    if prefix_length or suffix_length:
        prefix = [(index, index) for index in range(prefix_length)]
        suffix = [(len(old_keys) - offset, len(new_keys) - offset) for offset in range(suffix_length, 0, -1)]
        return prefix + suffix
    indices_by_key: defaultdict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, keys in enumerate((old_keys, new_keys)):
        for index, key in enumerate(keys):
            indices_by_key[key][side].append(index)
    common = [indices for indices in indices_by_key.values() if indices[0] and indices[1]]
    selected = [indices for indices in common if len(indices[0]) == len(indices[1])]
    if not selected and common and allow_unbalanced:
        selected = [min(common, key=lambda indices: len(indices[0]) + len(indices[1]))]
    candidates = sorted(pair for indices in selected for pair in zip(*indices, strict=False))
    return _find_longest_increasing_subsequence(candidates)


def _find_longest_increasing_subsequence(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return a longest subsequence of `pairs` in which the second elements increase."""
    # For each length, the smallest value that ends a subsequence of that length, and its index in `pairs`.
    tail_values: list[int] = []
    tail_indices: list[int] = []
    predecessors: list[int] = []
    for index, (_, value) in enumerate(pairs):
        length = bisect_left(tail_values, value)
        predecessors.append(tail_indices[length - 1] if length else -1)
        tail_values[length : length + 1] = [value]
        tail_indices[length : length + 1] = [index]
    subsequence = []
    index = tail_indices[-1] if tail_indices else -1
    while index >= 0:
        subsequence.append(pairs[index])
        index = predecessors[index]
    return subsequence[::-1]
