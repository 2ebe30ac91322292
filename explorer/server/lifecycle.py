"""Start and shutdown of the managed server. Any number of processes may call these functions concurrently."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from typing import TypeVar

from filelock import FileLock, Timeout

from explorer.core.errors import DatabaseError
from explorer.core.progress import Progress
from explorer.server import settings
from explorer.server.files import acquire_file_lock, translate_home_errors
from explorer.server.home_directory import HomeDirectory
from explorer.server.jars import fetch_jars, get_jar_directory, read_pinned_jars
from explorer.server.java import find_java
from explorer.server.process import find_server, terminate_process

T = TypeVar("T")

_START_TASK = "Starting Neo4j"
_START_TIMEOUT_SECONDS = 660  # Exceeds the supervisor's timeout, whose error message is more specific.
_UNRESPONSIVE_TIMEOUT_SECONDS = 45
_STOP_TIMEOUT_SECONDS = 60


def start_server(home_directory: HomeDirectory, try_connect: Callable[[], T | None], progress: Progress) -> T:
    """Download and start the server as necessary, and return the first result of `try_connect` that is not None."""
    # Validate the supervisor's settings here, because it has no terminal for error messages.
    settings.get_idle_timeout_seconds()
    settings.get_heap_megabytes()
    home_directory.create_directories()
    with acquire_file_lock(home_directory.start_lock_file, progress, "Waiting for another command to start Neo4j"):
        supervisor = None
        deadline = time.monotonic() + _START_TIMEOUT_SECONDS
        while (connection := try_connect()) is None:
            if supervisor and supervisor.returncode:
                home_directory.check_disk_space()
                raise DatabaseError(_format_start_failure(home_directory))
            if (other_host := home_directory.find_other_serving_host()) and not find_server(home_directory):
                raise DatabaseError(
                    f"{home_directory.path} is in use by a Neo4j on {other_host}.\n"
                    "Run `explorer server stop`, or set a different EXPLORER_HOME on this machine."
                )
            if home_directory.is_serving():
                deadline = min(deadline, time.monotonic() + _UNRESPONSIVE_TIMEOUT_SECONDS)
            if time.monotonic() > deadline:
                raise DatabaseError(
                    "Neo4j is not responding. Run `explorer server stop`, then retry the command. "
                    f"Log file: {home_directory.log_file}"
                )
            if (supervisor is None or supervisor.returncode == 0) and not _is_supervised(home_directory):
                home_directory.check_disk_space()
                fetch_jars(read_pinned_jars(), get_jar_directory(), progress)
                supervisor = _spawn_supervisor(home_directory, find_java(progress))
                deadline = time.monotonic() + _START_TIMEOUT_SECONDS
            progress(_START_TASK, 0, None)
            time.sleep(0.03)
    progress(_START_TASK, 1, 1)
    return connection


@translate_home_errors()
def stop_server(home_directory: HomeDirectory) -> bool:
    """Stop the server, even if it has clients, and wait for it to exit. Return whether it was running."""
    if not home_directory.path.exists():
        return False
    was_supervised = False
    lock = FileLock(home_directory.supervisor_lock_file)
    deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.1)
        except Timeout:
            if time.monotonic() > deadline:
                raise DatabaseError(
                    f"Neo4j did not stop within {_STOP_TIMEOUT_SECONDS} seconds. Log file: {home_directory.log_file}"
                ) from None
            was_supervised = True
            home_directory.stop_request_file.touch()
    try:
        home_directory.mark_unavailable()
        home_directory.stop_request_file.unlink(missing_ok=True)
        if orphan := find_server(home_directory):
            terminate_process(orphan)
        return was_supervised or orphan is not None
    finally:
        lock.release()


def _is_supervised(home_directory: HomeDirectory) -> bool:
    try:
        with FileLock(home_directory.supervisor_lock_file, blocking=False):
            return False
    except Timeout:
        return True


def _spawn_supervisor(home_directory: HomeDirectory, java: Path) -> subprocess.Popen[bytes]:
    home_directory.failure_file.unlink(missing_ok=True)
    log_file = home_directory.log_file
    if log_file.exists() and not find_server(home_directory):
        log_file.replace(log_file.with_suffix(".previous.log"))
    with log_file.open("ab") as log_stream:
        supervisor = subprocess.Popen(
            # -P and `cwd` prevent imports from the user's working directory.
            [sys.executable, "-P", "-m", "explorer.server.supervisor", home_directory.path, java],
            cwd=home_directory.path,
            env=os.environ | {"EXPLORER_CACHE": str(settings.get_cache_directory())},
            stdin=subprocess.DEVNULL,
            stdout=log_stream,
            stderr=log_stream,
            # Detach from the terminal, on POSIX and Windows, so that Ctrl-C or a hangup does not stop the server.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    # Reaping the supervisor sets `returncode`, and avoids a zombie process in a long-running script.
    Thread(target=supervisor.wait, daemon=True).start()
    return supervisor


def _format_start_failure(home_directory: HomeDirectory) -> str:
    failure_file, log_file = home_directory.failure_file, home_directory.log_file
    reason = failure_file.read_text(encoding="utf-8") if failure_file.exists() else "the supervisor exited"
    log_text = log_file.read_text(encoding="utf-8", errors="replace").strip() if log_file.exists() else ""
    # The last cause in a Java stack trace is the root cause.
    causes = re.findall(r"^(?:Caused by: )?[\w.$]+(?:Exception|Error): (.*)", log_text, re.MULTILINE)
    details = causes[-1:] or log_text.splitlines()[-3:]
    return "\n".join([f"Neo4j did not start: {reason.rstrip('.')}.", *details, f"Log file: {log_file}"])
