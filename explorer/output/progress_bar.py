"""Displaying progress on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import TYPE_CHECKING

from explorer.core.progress import Progress
from explorer.core.streams import escape_control_characters, print_diagnostic

if TYPE_CHECKING:
    import rich.progress

_BAR_DELAY_SECONDS = 0.5
_LOG_INTERVAL_SECONDS = 5.0


@contextmanager
def display_progress() -> Iterator[Progress]:
    """Yield a callback that shows long-running tasks: as a bar on a terminal, and otherwise as periodic lines."""
    display = _ProgressDisplay()
    try:
        yield display.report_progress
    finally:
        display.clear_bar()


class _ProgressDisplay:
    def __init__(self) -> None:
        self._lock = Lock()
        self._task = ""
        self._next_display_time = 0.0
        self._bar: rich.progress.Progress | None = None

    def report_progress(self, task: str, completed: int, total: int | None) -> None:
        with self._lock:
            now = time.monotonic()
            if task != self._task:
                self.clear_bar()
                delay_seconds = _BAR_DELAY_SECONDS if sys.stderr.isatty() else _LOG_INTERVAL_SECONDS / 2
                # A task without a total may never report again, so it is displayed immediately.
                self._task, self._next_display_time = task, now + (delay_seconds if total else 0)
            if total is not None and completed >= total:
                self.clear_bar()
            elif now >= self._next_display_time and sys.stderr.isatty():
                self._draw_bar(completed, total)
            elif now >= self._next_display_time:
                print_diagnostic(f"{task}: {100 * completed // total}%" if total else f"{task}…")
                self._next_display_time = now + _LOG_INTERVAL_SECONDS

    def clear_bar(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _draw_bar(self, completed: int, total: int | None) -> None:
        if not self._bar:
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task(escape_control_characters(self._task))
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=completed, total=total)
