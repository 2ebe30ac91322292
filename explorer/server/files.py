"""Inter-process file locks, and translation of file system errors to `DatabaseError`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from explorer.core.errors import DatabaseError
from explorer.core.progress import Progress
from explorer.server import settings


@contextmanager
def translate_home_errors() -> Iterator[None]:
    """Re-raise an OSError, such as a full disk, as a `DatabaseError` that names EXPLORER_HOME."""
    try:
        yield
    except OSError as error:
        raise DatabaseError(
            f"Cannot store Neo4j's data in {settings.get_explorer_home()}: {error}\n"
            "Set EXPLORER_HOME to a writable directory with free space."
        ) from error


@contextmanager
def translate_cache_errors() -> Iterator[None]:
    """Re-raise an OSError as a `DatabaseError` that names EXPLORER_CACHE, which may be on another disk."""
    try:
        yield
    except OSError as error:
        raise DatabaseError(
            f"Cannot store downloads in {settings.get_cache_directory()}: {error}\n"
            "Free disk space there, or set EXPLORER_CACHE to another directory."
        ) from error


@contextmanager
def acquire_file_lock(path: Path, progress: Progress, wait_message: str) -> Iterator[None]:
    """Hold an inter-process lock, reporting `wait_message` while blocked. It is released if the process dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        lock.acquire(timeout=0.5)
    except Timeout:
        progress(wait_message, 0, None)
        lock.acquire()
        progress(wait_message, 1, 1)
    try:
        yield
    finally:
        lock.release()
