"""The managed server's home directory. Commands and the supervisor communicate through its state files."""

import hashlib
import json
import os
import shutil
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from explorer.core.errors import DatabaseError
from explorer.core.output_files import write_atomically
from explorer.server import settings

HOST = "127.0.0.1"
DEFAULT_USER = "neo4j"
DEFAULT_DATABASE = "neo4j"
_MAX_HEARTBEAT_AGE_SECONDS = 3.0
_MIN_FREE_BYTES = 10_000_000


class Ports(NamedTuple):
    """The managed server's ports. The field names are the keys of ports.json."""

    bolt: int
    http: int

    @property
    def bolt_uri(self) -> str:
        return f"bolt://{HOST}:{self.bolt}"

    @property
    def browser_url(self) -> str:
        return f"http://{HOST}:{self.http}/browser/"


class HomeDirectory:
    """Neo4j's home directory, which also contains explorer's state files.

    The file names are a protocol between releases: a command may find a supervisor that another release started.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.data_directory = path / "data"
        self.configuration_file = path / "conf" / "neo4j.conf"
        self.log_file = path / "logs" / "server.log"
        self.password_file = path / "password"
        self.identity_file = path / "identity"
        self.ports_file = path / "ports.json"
        self.start_lock_file = path / "start.lock"  # Locked by the command that is starting the server.
        self.supervisor_lock_file = path / "supervisor.lock"  # Locked for the supervisor's lifetime.
        self.last_use_file = path / "last-use"
        self.stop_request_file = path / "stop-request"
        self.panic_file = path / "panic"  # Created by a command if Neo4j rejects all transactions until a restart.
        self.launch_page = path / "open-browser.html"
        self.failure_file = path / "failure"  # The error message of the last supervisor that failed.

    @classmethod
    def from_environment(cls) -> Self:
        # Use a subdirectory, because explorer must not change the permissions of EXPLORER_HOME itself.
        return cls(settings.get_explorer_home() / "server")

    @property
    def heartbeat_file(self) -> Path:
        """The file that the supervisor touches while the server accepts clients.

        It is per host, because hosts may share a home directory but cannot reach each other's loopback ports.
        """
        return self.path / f"heartbeat@{socket.gethostname()}"

    def create_directories(self) -> None:
        """Create the directory, with owner-only permissions, and its log and configuration subdirectories."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)
        self.log_file.parent.mkdir(exist_ok=True)
        self.configuration_file.parent.mkdir(exist_ok=True)

    def check_disk_space(self) -> None:
        """Raise DatabaseError if the disk is full."""
        if self.path.exists() and shutil.disk_usage(self.path).free < _MIN_FREE_BYTES:
            raise DatabaseError(f"The disk that contains {self.path} is full. Free disk space and retry.")

    def read_password(self) -> str | None:
        return _read_state_file(self.password_file)

    def read_instance_id(self) -> str | None:
        """Return an id that differs for a copy of this directory and for one recreated at the same path.

        Return None if the identity file is missing.
        """
        identity = _read_state_file(self.identity_file)
        return identity and hashlib.sha256(os.fsencode(f"{identity}{self.path}")).hexdigest()[:32]

    def read_ports(self) -> Ports | None:
        """Return the ports of the running or most recent server, or None if ports.json is missing or invalid."""
        try:
            return Ports(**json.loads(_read_state_file(self.ports_file) or ""))
        except (ValueError, TypeError):
            return None

    def save_ports(self, ports: Ports) -> None:
        write_atomically(self.ports_file, json.dumps(ports._asdict()))

    def is_serving(self) -> bool:
        """Return whether the heartbeat is recent and Neo4j has not panicked.

        If not, the saved ports may belong to an unrelated process.
        """
        return _is_recent(self.heartbeat_file) and not self.panic_file.exists()

    def find_other_serving_host(self) -> str | None:
        """Return the name of another host whose server is using this directory."""
        for path in self.path.glob("heartbeat@*"):
            if path != self.heartbeat_file and _is_recent(path):
                return path.name.partition("@")[2]
        return None

    def mark_unavailable(self) -> None:
        """Delete the heartbeats and the launch page, so that no client sends the password to the saved ports."""
        for path in (*self.path.glob("heartbeat@*"), self.launch_page):
            path.unlink(missing_ok=True)

    def record_use(self) -> None:
        """Reset the server's idle timer."""
        # A full disk or a deleted home directory must not fail an otherwise successful command.
        with suppress(OSError):
            self.last_use_file.touch()


def get_file_age_seconds(path: Path) -> float:
    """Return the time since `path` was modified, or infinity if it is inaccessible."""
    try:
        return time.time() - path.stat().st_mtime
    except OSError:
        return float("inf")


def _is_recent(heartbeat_file: Path) -> bool:
    return abs(get_file_age_seconds(heartbeat_file)) < _MAX_HEARTBEAT_AGE_SECONDS


def _read_state_file(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip() or None
    except FileNotFoundError:
        return None
