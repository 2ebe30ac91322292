"""Estimate the progress of a load, whose size in nodes is unknown until every snapshot has been read."""

from threading import Lock

from explorer.core.progress import Progress

_TOTAL_TICKS = 1000


class LoadProgress:
    """Reports a fraction that never decreases. Batch sizes are in the unit of `len(Batch)`."""

    def __init__(self, task: str, snapshot_count: int, progress: Progress) -> None:
        self.queued_size = 0
        self._task, self._progress = task, progress
        self._snapshot_count = max(snapshot_count, 1)
        self._read_snapshot_count = self._written_size = self._reported_ticks = 0
        self._lock = Lock()
        progress(task, 0, _TOTAL_TICKS)

    def record_snapshot(self) -> None:
        self._read_snapshot_count += 1
        self._report_progress()

    def record_queued_batch(self, size: int) -> None:
        self.queued_size += size

    def record_written_batch(self, size: int) -> None:
        """Count a batch as written. Any thread may call this."""
        with self._lock:
            self._written_size += size
        self._report_progress()

    def report_completion(self) -> None:
        self._progress(self._task, _TOTAL_TICKS, _TOTAL_TICKS)

    def _report_progress(self) -> None:
        read_fraction = min((self._read_snapshot_count + 1) / self._snapshot_count, 1)
        fraction = read_fraction * self._written_size / max(self.queued_size, 1)
        self._reported_ticks = max(self._reported_ticks, min(int(_TOTAL_TICKS * fraction), _TOTAL_TICKS - 1))
        self._progress(self._task, self._reported_ticks, _TOTAL_TICKS)
