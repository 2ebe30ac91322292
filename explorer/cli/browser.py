"""`browser`: Neo4j Browser on the graph."""

import os
from contextlib import closing
from typing import Annotated

import typer

from explorer.cli.server import connect_with_progress
from explorer.core.streams import print_diagnostic
from explorer.output.source_lines import print_lines


def open_neo4j_browser(
    query: Annotated[str | None, typer.Option(metavar="CYPHER", help="The query to put in the editor.")] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Print the link instead of opening it.")] = False,
) -> None:
    """Open Neo4j Browser on the graph."""
    from explorer.server.browser import build_external_url, build_login_url, write_launch_page
    from explorer.server.login import INITIAL_QUERY

    with closing(connect_with_progress()) as connection:
        if not connection.home_directory:
            link = build_external_url(connection, query or INITIAL_QUERY)
            print_lines([link])
            print_diagnostic(
                f"This is the server's own Browser. Log in as {connection.user}, with the password in NEO4J_PASSWORD."
            )
            if not no_open:
                open_url(link)
            return
        link = build_login_url(connection.home_directory, connection, query or INITIAL_QUERY)
        if not no_open and open_url(write_launch_page(connection.home_directory, link).as_uri()):
            print_diagnostic("Opened Neo4j Browser. If it does not appear, `explorer browser --no-open` prints a link.")
        else:
            print_lines([link])
            print_diagnostic("Paste this link into a web browser. It logs you in, so do not share it.")


def open_url(url: str) -> bool:
    """Open `url` in a graphical web browser, and return whether one was found."""
    import webbrowser

    # With TERM set, a machine without a display would get a text browser, which cannot run JavaScript.
    os.environ.pop("TERM", None)
    return webbrowser.open(url)
