"""Helper functions for the server tests."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

from explorer.server.connection import open_connection

CONNECT_SCRIPT = "from explorer.server.connection import open_connection; print(open_connection().uri)"


def run_query(cypher: str) -> list[list[Any]]:
    """Connect as a command does, run one statement, and disconnect."""
    with closing(open_connection()) as connection, connection.driver.session(database=connection.database) as session:
        return session.run(cypher).values()


def spawn_python(code: str, *arguments: str, **options: Any) -> subprocess.Popen[str]:
    command = [sys.executable, "-P", "-c", code, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_until(condition: Callable[[], object], timeout_seconds: float = 90) -> None:
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"condition is still false after {timeout_seconds} seconds"
        time.sleep(0.02)


@contextmanager
def run_http_server(handle_request: Callable[[BaseHTTPRequestHandler], None]) -> Iterator[str]:
    """Serve GET requests on a loopback port with `handle_request`, and yield the base URL."""

    class GetRequestHandler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            handle_request(self)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), GetRequestHandler) as server:
        Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
