"""Translation of Neo4j server and connection failures to `DatabaseError`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from neo4j import exceptions

from explorer.core.errors import DatabaseError
from explorer.server import settings
from explorer.server.home_directory import HomeDirectory

_CONNECTION_ERRORS = (exceptions.ServiceUnavailable, exceptions.SessionExpired, exceptions.ConnectionPoolError)
_SERVER_ERRORS = (exceptions.AuthError, exceptions.DatabaseError, exceptions.TransientError)


@contextmanager
def translate_database_errors() -> Iterator[None]:
    """Re-raise server, authentication and connection failures as `DatabaseError`.

    Client errors, such as invalid Cypher or a write in a read-only session, propagate unchanged.
    Transient errors are translated too, so retry loops belong inside the block.
    """
    try:
        yield
    except _CONNECTION_ERRORS as error:
        raise DatabaseError(f"The connection to Neo4j was lost. {_get_reconnect_hint()}") from error
    except _SERVER_ERRORS as error:
        home_directory = None if settings.get_external_uri() else HomeDirectory.from_environment()
        if home_directory and _is_panic(error):
            with suppress(OSError):
                home_directory.panic_file.touch()
        if home_directory and isinstance(error, exceptions.DatabaseError):
            # Neo4j's message does not mention a full disk.
            home_directory.check_disk_space()
        raise DatabaseError(_format_server_error(error, home_directory)) from error


def _is_panic(error: exceptions.Neo4jError) -> bool:
    """Return whether `error` means that Neo4j rejects all transactions until it is restarted."""
    return (error.code or "").endswith(".TransactionLogError") or "needs to be restarted" in (error.message or "")


def _format_server_error(error: exceptions.Neo4jError, home_directory: HomeDirectory | None) -> str:
    """Return the message for `error`. `home_directory` is None for an external server."""
    code, message = error.code or "", (error.message or "").strip().partition("\n")[0]
    if isinstance(error, exceptions.AuthError):
        if home_directory:
            return (
                f"Neo4j rejected the password in {home_directory.password_file}. "
                "Delete that file to generate a new password; the graph is preserved."
            )
        return "Neo4j rejected the user name or password. Check NEO4J_USERNAME and NEO4J_PASSWORD."
    if "OutOfMemory" in code or "MemoryLimit" in code or "Java heap space" in message:
        if home_directory:
            hint = "run `explorer server stop` and set a larger EXPLORER_HEAP_GB"
        else:
            hint = "increase the server's heap size"
        return f"Neo4j ran out of memory. Reduce the size of the request, or {hint}."
    if "StackOverFlow" in code:
        return "The query is nested too deeply for Neo4j. Split it into smaller queries."
    if _is_panic(error):
        hint = "The next command restarts it." if home_directory else "Restart the server."
        return f"Neo4j rejects all transactions, most likely because its disk or quota is full. {hint}"
    hint = f"Log directory: {home_directory.log_file.parent}" if home_directory else "See the server's log for details."
    return f"Neo4j failed: {message} ({code})\n{hint}"


def _get_reconnect_hint() -> str:
    if settings.get_external_uri():
        return "Check the server at EXPLORER_NEO4J_URI, then retry the command."
    return "The server was stopped or crashed. The next command restarts it."
