"""The callback through which long-running work reports progress."""

from collections.abc import Callable

# The arguments are the task's description, the completed amount, and the total amount (None if it is unknown).
# A task ends when another is reported, or when the completed amount reaches the total. Any thread may call it.
Progress = Callable[[str, int, int | None], None]


def ignore_progress(task: str, completed: int, total: int | None) -> None:
    """Discard a progress report."""
