"""URLs that open Neo4j Browser."""

import html
import socket
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from neo4j.exceptions import ClientError

from explorer.core.errors import DatabaseError
from explorer.core.output_files import write_atomically
from explorer.server.connection import Connection
from explorer.server.errors import translate_database_errors
from explorer.server.files import translate_home_errors
from explorer.server.home_directory import HOST, HomeDirectory

_HTTP_SETTINGS_QUERY = """
SHOW SETTINGS YIELD name, value
WHERE name =~ 'server[.]https?[.](enabled|advertised_address)'
RETURN name, value
"""
_HTTP_TIMEOUT_SECONDS = 30


def build_login_url(home_directory: HomeDirectory, connection: Connection, query: str) -> str:
    """Return a URL that logs in to the managed server's Browser with `query` in the editor. It has the password."""
    ports = home_directory.read_ports()
    # Neo4j accepts Bolt connections shortly before HTTP connections.
    if not ports or not _wait_for_listener(ports.http):
        raise DatabaseError(
            "Neo4j is not serving its Browser over HTTP. Run `explorer server stop` and retry. "
            f"Log file: {home_directory.log_file}"
        )
    credentials = {"uri": connection.uri, "user": connection.user, "password": connection.password}
    fragment = urlencode(credentials | {"query": _escape_query(query)}, quote_via=quote)
    return f"{ports.browser_url}explorer.html#{fragment}"


@translate_home_errors()
def write_launch_page(home_directory: HomeDirectory, url: str) -> Path:
    """Write an owner-only HTML file that redirects to `url`, and return its path.

    This keeps secrets in `url` off the web browser's command line, which other users can read.
    """
    redirect = f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">'
    page = f'<!doctype html><meta charset="utf-8"><title>explorer</title>{redirect}\n'
    write_atomically(home_directory.launch_page, page)
    return home_directory.launch_page


def build_external_url(connection: Connection, query: str) -> str:
    """Return the URL of an external server's Browser, with `query` and every login field except the password."""
    bolt_uri = urlsplit(connection.uri)
    settings: dict[str, str] = {}
    # SHOW SETTINGS requires administrator privileges. Without them, assume Neo4j's default ports.
    with (
        translate_database_errors(),
        suppress(ClientError),
        connection.driver.session(database=connection.database) as session,
    ):
        settings = {row["name"]: row["value"] for row in session.run(_HTTP_SETTINGS_QUERY)}
    if "server.https.enabled" in settings:
        uses_tls = settings["server.https.enabled"] == "true"
    else:
        uses_tls = "+s" in bolt_uri.scheme
    scheme, default_port = ("https", 7473) if uses_tls else ("http", 7474)
    if settings.get(f"server.{scheme}.enabled") == "false":
        raise DatabaseError(
            f"{connection.uri} has server.{scheme}.enabled=false. Connect Neo4j Desktop or another Browser to it."
        )
    # The Bolt host is reachable from this machine, whereas the advertised host is often "localhost".
    host = f"[{bolt_uri.hostname}]" if ":" in (bolt_uri.hostname or "") else bolt_uri.hostname
    port = (settings.get(f"server.{scheme}.advertised_address") or "").rpartition(":")[2] or default_port
    dbms = f"{bolt_uri.scheme}://{quote(connection.user, safe='')}@{bolt_uri.netloc}"
    parameters = {"dbms": dbms, "db": connection.database, "cmd": "edit", "arg": _escape_query(query)}
    return f"{scheme}://{host}:{port}/browser/?{urlencode(parameters, quote_via=quote)}"


def _escape_query(query: str) -> str:
    """Replace & and # with Cypher Unicode escapes. Browser truncates a query at either, even if percent-encoded."""
    return query.replace("&", r"\u0026").replace("#", r"\u0023")


def _wait_for_listener(port: int) -> bool:
    """Return whether `port` accepts a connection before the timeout."""
    deadline = time.monotonic() + _HTTP_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection((HOST, port), timeout=5):
            return True
        time.sleep(0.1)
    return False
