"""Inspection of the managed server, without starting it."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from explorer.server.files import translate_home_errors
from explorer.server.home_directory import HomeDirectory, Ports
from explorer.server.process import find_server


@dataclass(frozen=True)
class ServerProcessInfo:
    """Statistics of the server's JVM. `memory_bytes` is its resident set size."""

    pid: int
    ports: Ports | None
    uptime_seconds: float
    memory_bytes: int


@dataclass(frozen=True)
class ServerStatus:
    """The state of the managed server, and the size of its data directory."""

    # "waiting" means that the process accepts no new clients: it is starting, stopping or unsupervised.
    state: Literal["running", "waiting", "stopped"]
    process: ServerProcessInfo | None
    data_bytes: int


@translate_home_errors()
def get_server_status(home_directory: HomeDirectory) -> ServerStatus:
    data_bytes = _compute_directory_size(home_directory.data_directory)
    with suppress(psutil.NoSuchProcess):
        if server := find_server(home_directory):
            uptime = time.time() - server.create_time()
            process = ServerProcessInfo(server.pid, home_directory.read_ports(), uptime, server.memory_info().rss)
            return ServerStatus("running" if home_directory.is_serving() else "waiting", process, data_bytes)
    return ServerStatus("stopped", None, data_bytes)


def _compute_directory_size(directory: Path) -> int:
    size_bytes = 0
    for path in directory.rglob("*"):
        # A running server may delete old transaction logs during the scan.
        with suppress(FileNotFoundError):
            size_bytes += path.stat().st_size if path.is_file() else 0
    return size_bytes
