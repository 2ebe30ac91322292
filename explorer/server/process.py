"""Neo4j's JVM process. A command-line option identifies it, so there is no PID file that could become stale."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from explorer.server.configuration import build_jvm_options
from explorer.server.home_directory import HomeDirectory

_MAIN_CLASS = "org.neo4j.server.CommunityEntryPoint"
# Options intended for the user's other Java programs can conflict with the server's, or attach agents.
_EXCLUDED_VARIABLE_PREFIXES = ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "NEO4J_")


def spawn_jvm(
    java: Path, arguments: list[str], working_directory: Path, class_path: list[str], log_file: Path
) -> psutil.Popen:
    """Start a JVM that appends its output to `log_file`.

    `class_path` is relative to `working_directory`, because Java would split an absolute path that contains a colon.
    """
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(_EXCLUDED_VARIABLE_PREFIXES)
    }
    # In the C locale, Java cannot open non-ASCII paths.
    environment |= {"CLASSPATH": os.pathsep.join(class_path), "LC_ALL": "C.UTF-8"}
    with log_file.open("ab") as log_stream:
        return psutil.Popen(
            [str(java), *build_jvm_options(), *arguments],
            cwd=working_directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log_stream,
            stderr=log_stream,
        )


def build_server_arguments(home_directory: HomeDirectory) -> list[str]:
    """Return the JVM arguments that run Neo4j in `home_directory`, and by which `find_server` identifies it."""
    return [
        _format_instance_option(home_directory),
        f"-XX:ErrorFile={home_directory.log_file.with_name('crash.log')}",
        _MAIN_CLASS,
        f"--home-dir={home_directory.path}",
        f"--config-dir={home_directory.configuration_file.parent}",
        "--console-mode",
    ]


def find_server(home_directory: HomeDirectory) -> psutil.Process | None:
    """Return the current user's JVM that serves `home_directory`, whether or not it has a supervisor."""
    instance_option, user = _format_instance_option(home_directory), psutil.Process().username()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if instance_option in process.cmdline() and process.username() == user:
                return process
    return None


def is_alive(process: psutil.Process) -> bool:
    """Return whether any thread of `process` is still running."""
    try:
        # Linux reports a zombie once the main thread exits, although other threads may still hold ports and locks.
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.NoSuchProcess:
        return False


def has_clients(server: psutil.Process, port: int) -> bool:
    """Return whether `server` has an established TCP connection on its local `port`."""
    try:
        connections = server.net_connections("tcp")
    except psutil.NoSuchProcess:
        return False
    return any(
        connection.status == psutil.CONN_ESTABLISHED and connection.laddr and connection.laddr.port == port
        for connection in connections
    )


def terminate_process(process: psutil.Process, timeout_seconds: float = 30) -> None:
    """Terminate `process`, and kill it after `timeout_seconds`. Neo4j recovers from a kill at its next start."""
    with suppress(psutil.NoSuchProcess):
        process.terminate()
        deadline = time.monotonic() + timeout_seconds
        # process.wait() would treat an unreaped orphan as still running.
        while is_alive(process):
            if time.monotonic() > deadline:
                process.kill()
            time.sleep(0.05)


def _format_instance_option(home_directory: HomeDirectory) -> str:
    return f"-Dexplorer.server={home_directory.read_instance_id()}"
