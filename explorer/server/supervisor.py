"""The detached process that starts Neo4j, restarts it after a crash, and stops it after the idle timeout.

Usage: python -m explorer.server.supervisor HOME_DIRECTORY JAVA
"""

import secrets
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from explorer.core.errors import DatabaseError
from explorer.core.output_files import write_atomically
from explorer.server import settings
from explorer.server.class_archive import ClassArchive
from explorer.server.configuration import find_free_ports, format_neo4j_configuration
from explorer.server.home_directory import HomeDirectory, Ports, get_file_age_seconds
from explorer.server.jars import get_browser_jar, get_jar_directory, get_library_class_path
from explorer.server.login import add_login_page
from explorer.server.process import (
    build_server_arguments,
    find_server,
    has_clients,
    is_alive,
    spawn_jvm,
    terminate_process,
)
from explorer.server.provisioning import mark_store_complete, prepare_store

_HEARTBEAT_INTERVAL_SECONDS = 0.25
_CLIENT_CHECK_INTERVAL_SECONDS = 2.0
_START_TIMEOUT_SECONDS = 600  # Recovery after a kill replays the transaction log, which can take minutes.
_MAX_RESTARTS = 3


class Supervisor:
    """Controls the server of one home directory. The caller must hold the supervisor lock."""

    def __init__(self, home_directory: HomeDirectory, java: Path) -> None:
        self._home_directory = home_directory
        self._java = java
        self._instance_id = home_directory.read_instance_id()
        self._received_sigterm = False
        library_class_path = get_library_class_path()
        # Appending to the class path does not invalidate the class archive.
        self._class_path = [*library_class_path, add_login_page(get_browser_jar()).name]
        self._archive = ClassArchive(java, get_jar_directory(), library_class_path, home_directory.log_file.parent)

    def run_server(self) -> None:
        """Run the server until it is idle, a stop is requested, or the restart limit is reached."""
        signal.signal(signal.SIGTERM, self._handle_sigterm)
        for _ in range(1 + _MAX_RESTARTS):
            adopted = self._adopt_server()
            server, ports = adopted or self._launch_server()
            try:
                if not self._supervise_server(server, ports):
                    return
            except DatabaseError:
                self._stop_server(server)
                # Retry if an adopted server was already shutting down, or if another process took a port in the
                # seconds between its selection and Neo4j's bind.
                if self._should_stop() or not (adopted or find_free_ports(ports) != ports):
                    raise
            finally:
                self._stop_server(server)

    def _stop_server(self, server: psutil.Process) -> None:
        if not self._is_home_deleted():
            self._home_directory.mark_unavailable()
        # After a panic, a graceful shutdown hangs.
        should_kill = self._is_home_deleted() or self._home_directory.panic_file.exists()
        terminate_process(server, timeout_seconds=0 if should_kill else 30)

    def _adopt_server(self) -> tuple[psutil.Process, Ports] | None:
        """Return the server that a killed supervisor left running, if it is usable. It may be executing a load."""
        server, ports = find_server(self._home_directory), self._home_directory.read_ports()
        if server and ports and self._home_directory.read_password():
            return server, ports
        if server:
            terminate_process(server)
        return None

    def _launch_server(self) -> tuple[psutil.Process, Ports]:
        home_directory = self._home_directory
        home_directory.panic_file.unlink(missing_ok=True)
        home_directory.check_disk_space()
        prepare_store(home_directory)
        ports = find_free_ports(home_directory.read_ports())
        home_directory.save_ports(ports)
        write_atomically(home_directory.configuration_file, format_neo4j_configuration(ports))
        arguments = self._archive.prepare_jvm_options() + build_server_arguments(home_directory)
        return spawn_jvm(self._java, arguments, get_jar_directory(), self._class_path, home_directory.log_file), ports

    def _supervise_server(self, server: psutil.Process, ports: Ports) -> bool:
        """Wait until `server` is ready, then monitor it. Return whether it needs a restart."""
        # Importing the driver is slow, so overlap it with the JVM's start-up.
        from explorer.server import probes

        deadline = time.monotonic() + _START_TIMEOUT_SECONDS
        while not probes.is_database_ready(self._home_directory, ports):
            if self._should_stop():
                raise DatabaseError("a stop was requested")
            if not is_alive(server):
                raise DatabaseError("the JVM exited")
            if time.monotonic() > deadline:
                raise DatabaseError(f"the database was not ready within {_START_TIMEOUT_SECONDS} seconds")
            time.sleep(0.05)
        mark_store_complete(self._home_directory)
        with self._archive.build_in_background(lambda: probes.run_warmup_queries(self._home_directory, ports)):
            return self._monitor_server(server, ports)

    def _monitor_server(self, server: psutil.Process, ports: Ports) -> bool:
        """Update the heartbeat until `server` fails or should stop. Return whether it needs a restart."""
        home_directory, idle_timeout_seconds = self._home_directory, settings.get_idle_timeout_seconds()
        last_client_time = last_check_time = time.monotonic()
        while not self._should_stop():
            if not is_alive(server) or home_directory.panic_file.exists() or home_directory.read_password() is None:
                return True
            with suppress(OSError):
                home_directory.heartbeat_file.touch()
            time.sleep(_HEARTBEAT_INTERVAL_SECONDS)
            if time.monotonic() - last_check_time < _CLIENT_CHECK_INTERVAL_SECONDS:
                continue
            last_check_time = time.monotonic()
            if has_clients(server, ports.bolt):
                last_client_time = last_check_time
                continue
            idle_seconds = min(last_check_time - last_client_time, get_file_age_seconds(home_directory.last_use_file))
            if idle_seconds > idle_timeout_seconds:
                # A command may have just read the heartbeat, so allow it time to connect.
                home_directory.mark_unavailable()
                time.sleep(1)
                if not has_clients(server, ports.bolt):
                    break
        return False

    def _should_stop(self) -> bool:
        return self._received_sigterm or self._home_directory.stop_request_file.exists() or self._is_home_deleted()

    def _is_home_deleted(self) -> bool:
        """Return whether the home directory was deleted, even if it has since been recreated."""
        return self._home_directory.read_instance_id() != self._instance_id

    def _handle_sigterm(self, *_: object) -> None:
        self._received_sigterm = True


def main(home_path: str, java: str) -> int:
    """Supervise the server in `home_path`, and return the exit status. Errors are written to the failure file."""
    home_directory = HomeDirectory(Path(home_path))
    try:
        # Commands acquire this lock briefly to test for a supervisor, hence the timeout.
        with FileLock(home_directory.supervisor_lock_file, timeout=2):
            home_directory.stop_request_file.unlink(missing_ok=True)
            home_directory.mark_unavailable()
            if home_directory.read_instance_id() is None:
                write_atomically(home_directory.identity_file, secrets.token_hex(16))
            Supervisor(home_directory, Path(java)).run_server()
    except Timeout:
        pass  # Another supervisor is running.
    except (DatabaseError, OSError) as error:
        with suppress(OSError):
            write_atomically(home_directory.failure_file, str(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
