"""`open`: the web UI."""

from threading import Thread
from typing import Annotated

import typer

from explorer.cli.browser import open_url
from explorer.cli.options import AtOption
from explorer.cli.session import open_graph, resolve_program
from explorer.core.streams import print_diagnostic
from explorer.output.source_lines import print_lines


def serve_web_ui(
    program: Annotated[
        str | None, typer.Argument(metavar="[PROGRAM]", help="A loaded program's name, or a path to load first.")
    ] = None,
    at: AtOption = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The port, on loopback. The default is 7480, or a free one.")
    ] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link.")] = False,
) -> None:
    """Read IR in a web browser: source, slices, graphs, passes, Cypher and checks. Serves until Ctrl-C."""
    from explorer.server.browser import write_launch_page
    from explorer.server.home_directory import HomeDirectory
    from explorer.web.http_server import WebServer

    if at is not None and program is None:
        raise typer.BadParameter("--at requires a PROGRAM.", param_hint="--at")
    with open_graph() as graph:
        label = module_index = None
        if program is not None:
            context = resolve_program(graph, program).context
            with context.open_scope(at) as scope:
                label, module_index = context.label, scope.modules[0].index if scope.is_explicit else None
        server = WebServer(graph, port)
        link = server.build_url(program=label, at=module_index)
        print_lines([link])
        print_diagnostic("Anyone with this link can read the graph, so do not share it. Ctrl-C stops the web UI.")
        if not no_open:
            home_directory = HomeDirectory.from_environment()
            home_directory.create_directories()
            # With BROWSER set, `open_url` blocks until the browser exits.
            Thread(target=open_url, args=[write_launch_page(home_directory, link).as_uri()], daemon=True).start()
        server.serve_requests()
