"""Connections to the managed server or to an external server."""

import os
import re
from contextlib import ExitStack
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import neo4j
from neo4j import exceptions

from explorer.core.errors import DatabaseError
from explorer.core.progress import Progress, ignore_progress
from explorer.server import settings
from explorer.server.driver import connect_driver, create_driver
from explorer.server.errors import translate_database_errors
from explorer.server.files import translate_home_errors
from explorer.server.home_directory import DEFAULT_DATABASE, DEFAULT_USER, HomeDirectory

_MIN_SERVER_VERSION = (5, 26)
_EXTERNAL_TIMEOUT_SECONDS = 5


@dataclass(frozen=True)
class Connection:
    """An authenticated driver and its connection settings. A managed server keeps running while one is open."""

    driver: neo4j.Driver
    database: str
    uri: str
    user: str
    password: str = field(repr=False)  # Empty if the server requires no authentication.
    home_directory: HomeDirectory | None = None  # None for an external server.

    @property
    def is_managed(self) -> bool:
        return self.home_directory is not None

    def close(self) -> None:
        """Close the driver, and reset the managed server's idle timer."""
        self.driver.close()
        if self.home_directory:
            self.home_directory.record_use()


def open_connection(progress: Progress = ignore_progress) -> Connection:
    """Connect to EXPLORER_NEO4J_URI if it is set, and otherwise to the managed server, starting it if necessary."""
    if uri := settings.get_external_uri():
        return _connect_external(uri)
    home_directory = HomeDirectory.from_environment()
    with translate_home_errors(), translate_database_errors():
        if connection := _try_connect_managed(home_directory):
            return connection
        from explorer.server.lifecycle import start_server

        return start_server(home_directory, lambda: _try_connect_managed(home_directory), progress)


def _try_connect_managed(home_directory: HomeDirectory) -> Connection | None:
    if (
        not home_directory.is_serving()
        or not (ports := home_directory.read_ports())
        or not (password := home_directory.read_password())
    ):
        return None
    try:
        driver = connect_driver(ports.bolt_uri, DEFAULT_USER, password, timeout_seconds=15)
    except exceptions.DriverError:
        return None
    home_directory.record_use()
    return Connection(driver, DEFAULT_DATABASE, ports.bolt_uri, DEFAULT_USER, password, home_directory)


def _connect_external(uri: str) -> Connection:
    _validate_uri(uri)
    user, password = os.environ.get("NEO4J_USERNAME") or DEFAULT_USER, os.environ.get("NEO4J_PASSWORD") or None
    database = os.environ.get("NEO4J_DATABASE") or None
    with translate_database_errors(), ExitStack() as cleanup:
        try:
            driver = cleanup.enter_context(create_driver(uri, user, password, _EXTERNAL_TIMEOUT_SECONDS))
            # verify_connectivity() would route to the home database, which an account need not have.
            with driver.session(database=database, default_access_mode=neo4j.READ_ACCESS) as session:
                summary = session.run("RETURN 1").consume()
        except exceptions.ConfigurationError as error:
            raise DatabaseError(f"Cannot use {uri}: explorer needs Neo4j 5.26 or later. ({error})") from error
        except (exceptions.DriverError, ValueError) as error:
            raise DatabaseError(
                f"Cannot connect to Neo4j at {uri}: {str(error).splitlines()[0]}\n"
                "Check that the server is running, and that EXPLORER_NEO4J_URI has its Bolt port and, for TLS, "
                "a +s scheme."
            ) from error
        except exceptions.ClientError as error:
            if isinstance(error, exceptions.AuthError):
                raise
            if error.code == "Neo.ClientError.Database.DatabaseNotFound":
                raise DatabaseError(
                    f"{uri} has no database {database or 'for ' + user}. Check NEO4J_DATABASE."
                ) from error
            raise DatabaseError(f"{uri} rejected user {user}: {error.message}") from error
        check_version(summary.server.agent, uri)
        cleanup.pop_all()
    # An explicit database name saves each session the round trip that resolves the home database.
    return Connection(driver, summary.database or DEFAULT_DATABASE, uri, user, password or "")


def _validate_uri(uri: str) -> None:
    if "@" in uri:
        # The message omits the URI because it may contain a password.
        raise DatabaseError(
            "EXPLORER_NEO4J_URI must not contain credentials. Set NEO4J_USERNAME and NEO4J_PASSWORD instead."
        )
    try:
        parts = urlsplit(uri)
        is_valid = re.fullmatch(r"(bolt|neo4j)(\+s|\+ssc)?", parts.scheme) and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise DatabaseError(
            f"EXPLORER_NEO4J_URI is {uri!r}, which is not a valid Neo4j URI.\n"
            "Expected a URI such as neo4j://host:7687, neo4j+s://host or bolt://host:7687."
        )


def check_version(agent: str, uri: str) -> None:
    """Raise DatabaseError if `agent` reports a version below 5.26. Aura and calendar versions all compare higher."""
    version = re.match(r"Neo4j/(\d+)\.(\d+)", agent)
    if version and (int(version[1]), int(version[2])) < _MIN_SERVER_VERSION:
        raise DatabaseError(
            f"{uri} runs {agent}, but explorer needs Neo4j 5.26 or later.\n"
            "Upgrade the server, or unset EXPLORER_NEO4J_URI to use the managed server."
        )
