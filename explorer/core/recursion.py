"""The only code that changes the interpreter's recursion limit, which all threads share."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, get_ident

# Tree traversals use a few frames for each level of nesting, and the readers limit the nesting.
_RAISED_LIMIT = 50_000

_condition = Condition()
_saved_limits: list[int] = []  # One entry for each open `allow_deep_recursion` block, in any thread.
_block_counts: Counter[int] = Counter()  # Open blocks by thread id, without the threads in `limit_recursion`.


@contextmanager
def allow_deep_recursion() -> Iterator[None]:
    """Raise the recursion limit until the last such block, in any thread, ends. Exit in the thread that entered."""
    with _condition:
        _saved_limits.append(sys.getrecursionlimit())
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RAISED_LIMIT))
        _block_counts[get_ident()] += 1
    try:
        yield
    finally:
        with _condition:
            _block_counts[get_ident()] -= 1
            if not _block_counts[get_ident()]:
                del _block_counts[get_ident()]
            sys.setrecursionlimit(_saved_limits.pop())
            _condition.notify_all()


@contextmanager
def limit_recursion(max_frames: int) -> Iterator[None]:
    """Lower the recursion limit for a parser written in C, which would overflow the native stack on deep input.

    This waits until no other thread is inside `allow_deep_recursion`, and blocks them from entering it.
    """
    with _condition:
        suspended_count = _block_counts.pop(get_ident(), 0)
        _condition.notify_all()
        try:
            _condition.wait_for(lambda: not _block_counts)
            previous_limit = sys.getrecursionlimit()
            sys.setrecursionlimit(min(previous_limit, max_frames))
            try:
                yield
            finally:
                sys.setrecursionlimit(previous_limit)
        finally:
            if suspended_count:
                _block_counts[get_ident()] = suspended_count
