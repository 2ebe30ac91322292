"""The class data sharing (CDS) archive, which reduces Neo4j's start-up time.

A server that starts without an archive writes a list of the classes that it loads. A second JVM converts that list
to the archive in the background, at the lowest priority. Home directories that share a cache share the archive.
"""

import hashlib
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

import psutil
from filelock import FileLock

from explorer.server.java import get_release_file
from explorer.server.process import is_alive, spawn_jvm, terminate_process

# Delay the build so that it does not compete with the first command for CPU, and includes that command's classes.
_BUILD_DELAY_SECONDS = 8
_MAX_CLASS_LIST_LINE_BYTES = 4096  # Java 17 writes longer lines for some lambdas, and then fails to parse them.


class ClassArchive:
    """The archive for one Java executable and class path. `class_path` is relative to `jar_directory`."""

    def __init__(self, java: Path, jar_directory: Path, class_path: list[str], log_directory: Path) -> None:
        self._java, self._jar_directory, self._class_path = java, jar_directory, class_path
        self._class_list_file = log_directory / "classes.txt"
        self._log_file = log_directory / "class-archive.log"
        # The JVM silently ignores an archive from another JVM build, or from jars with different timestamps.
        jar_timestamps = [(jar_directory / name).stat().st_mtime_ns for name in class_path]
        cache_key = _compute_digest([get_release_file(java).read_bytes(), jar_timestamps])
        self._name_prefix = f"classes-{_compute_digest(str(java))}"
        self.path = jar_directory / f"{self._name_prefix}-{cache_key}.jsa"

    def prepare_jvm_options(self) -> list[str]:
        """Delete the old class list, and return JVM options that use the archive or, if it is missing, list classes."""
        self._class_list_file.unlink(missing_ok=True)
        if self.path.exists():
            # Without verification, a corrupt archive would crash the JVM at every start.
            return [f"-XX:SharedArchiveFile={self.path.name}", "-XX:+VerifySharedSpaces"]
        return [f"-XX:DumpLoadedClassList={self._class_list_file}"]

    @contextmanager
    def build_in_background(self, load_classes: Callable[[], None]) -> Iterator[None]:
        """Build a missing archive in a thread, which calls `load_classes` first. Exiting the block cancels it."""
        canceled = Event()
        builder = Thread(target=self._build_if_missing, args=(load_classes, canceled))
        builder.start()
        try:
            yield
        finally:
            canceled.set()
            builder.join()

    def _build_if_missing(self, load_classes: Callable[[], None], canceled: Event) -> None:
        if not self._class_list_file.exists() or canceled.wait(_BUILD_DELAY_SECONDS):
            return
        # If the lock is held or the disk is full, the next start runs without an archive and retries.
        with suppress(OSError), FileLock(self._jar_directory / f"{self._name_prefix}.lock", blocking=False):
            if not self.path.exists():
                load_classes()
                self._dump_archive(canceled)

    def _dump_archive(self, canceled: Event) -> None:
        for stale_file in self._jar_directory.glob(f"{self._name_prefix}-*"):
            stale_file.unlink()
        # The name is unique because the JVM of a killed builder may still be writing its file.
        temporary_archive = self._jar_directory / f"{self._name_prefix}-{secrets.token_hex(4)}.draft"
        class_list = temporary_archive.with_suffix(".txt")
        try:
            # The server is still appending to its class list, so the last line may be incomplete.
            lines = self._class_list_file.read_bytes().splitlines(keepends=True)[:-1]
            class_list.write_bytes(b"".join(line for line in lines if len(line) < _MAX_CLASS_LIST_LINE_BYTES))
            self._log_file.unlink(missing_ok=True)
            options = [
                "-Xshare:dump",
                f"-XX:SharedClassListFile={class_list.name}",
                f"-XX:SharedArchiveFile={temporary_archive.name}",
            ]
            process = spawn_jvm(self._java, options, self._jar_directory, self._class_path, self._log_file)
            with suppress(psutil.Error):
                process.nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
            while is_alive(process):
                if canceled.wait(0.2):
                    terminate_process(process, timeout_seconds=0)
            if process.wait() == 0:
                temporary_archive.replace(self.path)
        finally:
            temporary_archive.unlink(missing_ok=True)
            class_list.unlink(missing_ok=True)


def _compute_digest(value: object) -> str:
    return hashlib.sha256(os.fsencode(repr(value))).hexdigest()[:10]
