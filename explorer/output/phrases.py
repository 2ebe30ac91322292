"""Counts and lists in sentences."""

from collections.abc import Sequence

MAX_LISTED_NAMES = 12


def format_count(count: int, noun: str) -> str:
    """Return `count` with the singular or plural of `noun`."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def format_names(names: Sequence[str], separator: str = ", ", max_count: int = MAX_LISTED_NAMES) -> str:
    """Join the first `max_count` names, and count the remainder."""
    remainder = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return separator.join(names[:max_count]) + remainder


def truncate_line(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else text[:max_length] + "…"
