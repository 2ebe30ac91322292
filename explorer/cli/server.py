"""`server`: the managed Neo4j. Other commands start it when they need it."""

import shlex
from contextlib import closing
from datetime import timedelta
from typing import TYPE_CHECKING

import typer

from explorer.core.streams import print_diagnostic, write_stdout
from explorer.output.progress_bar import display_progress
from explorer.output.source_lines import print_lines

if TYPE_CHECKING:
    from explorer.server.connection import Connection

app = typer.Typer(help="Start, stop or inspect the Neo4j server that explorer manages.", no_args_is_help=True)


def connect_with_progress() -> "Connection":
    from explorer.server.connection import open_connection

    with display_progress() as progress:
        return open_connection(progress)


@app.command("start")
def start_server() -> None:
    """Start the server, downloading it if necessary. Every other command does this automatically."""
    with closing(connect_with_progress()) as connection:
        if connection.is_managed:
            print_diagnostic(f"Neo4j is running at {connection.uri}")
        else:
            print_diagnostic(f"Nothing to start: EXPLORER_NEO4J_URI names {connection.uri}, which is reachable.")


@app.command("stop")
def stop_server() -> None:
    """Stop the managed server, even if it is in use. Loaded programs stay on disk."""
    from explorer.server import lifecycle
    from explorer.server.home_directory import HomeDirectory

    was_running = lifecycle.stop_server(HomeDirectory.from_environment())
    print_diagnostic("Stopped the managed Neo4j." if was_running else "The managed Neo4j is not running.")


@app.command("status")
def show_status() -> None:
    """Report whether the server is running, and where its files are. This does not start it."""
    from explorer.server import settings

    fields = _describe_external_server() if settings.get_external_uri() else _describe_managed_server()
    print_lines(f"{name + ':':<11}{value}" for name, value in fields.items())


@app.command("env")
def show_environment() -> None:
    """Print the address and credentials for other Neo4j clients, starting the server if necessary.

    In a shell: set -a; eval "$(explorer server env)"; set +a
    """
    with closing(connect_with_progress()) as connection:
        write_stdout(
            f"NEO4J_URI={shlex.quote(connection.uri)}\n"
            f"NEO4J_USERNAME={shlex.quote(connection.user)}\n"
            f"NEO4J_PASSWORD={shlex.quote(connection.password)}\n"
            f"NEO4J_DATABASE={shlex.quote(connection.database)}\n"
        )


def _describe_external_server() -> dict[str, object]:
    with closing(connect_with_progress()) as connection:
        return {
            "state": "external, named by EXPLORER_NEO4J_URI",
            "address": connection.uri,
            "user": connection.user,
            "database": connection.database,
        }


def _describe_managed_server() -> dict[str, object]:
    from explorer.server import settings
    from explorer.server.home_directory import HomeDirectory
    from explorer.server.jars import get_neo4j_version
    from explorer.server.status import get_server_status

    home_directory = HomeDirectory.from_environment()
    status = get_server_status(home_directory)
    fields: dict[str, object] = {"state": status.state, "version": f"Neo4j {get_neo4j_version()}"}
    if process := status.process:
        if process.ports:
            fields |= {"address": process.ports.bolt_uri, "browser": process.ports.browser_url}
        uptime = timedelta(seconds=round(process.uptime_seconds))
        fields |= {"pid": process.pid, "up for": uptime, "memory": f"{process.memory_bytes / 1e6:,.0f} MB"}
    data = f"{home_directory.data_directory} ({status.data_bytes / 1e6:,.0f} MB)"
    return fields | {"data": data, "log": home_directory.log_file, "downloads": settings.get_cache_directory()}
