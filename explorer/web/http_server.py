"""The HTTP server of the web UI, which listens only on the loopback interface."""

import logging
import secrets
import socket
from urllib.parse import quote, urlencode

from waitress.server import create_server

from explorer.api.graph import Graph
from explorer.server.home_directory import HOST
from explorer.web.app import create_app
from explorer.web.vendor_assets import load_vendor_assets

# The query history and the theme are in localStorage, which is per origin, so every run tries the same port first.
_DEFAULT_PORT = 7480
_THREAD_COUNT = 12
# Waitress buffers the entire body before Flask checks the token, so Waitress must enforce this limit.
_MAX_REQUEST_BYTES = 2**20


class WebServer:
    """Listens from construction, and handles requests during `serve_requests`.

    `port` 0 selects any free port. None selects the default port, or any free one if that is unavailable.
    """

    def __init__(self, graph: Graph, port: int | None = None) -> None:
        token = secrets.token_urlsafe(16)
        app = create_app(graph, token, load_vendor_assets(graph.context.progress))
        listener = _open_listener(port)
        self._base_url = f"http://{HOST}:{listener.getsockname()[1]}/{token}/"
        self._server = create_server(
            app, sockets=[listener], threads=_THREAD_COUNT, max_request_body_size=_MAX_REQUEST_BYTES
        )
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)

    def build_url(self, **parameters: object) -> str:
        """Return the URL, including the token. The `parameters` that are not None form its fragment."""
        fragment = urlencode({name: value for name, value in parameters.items() if value is not None}, quote_via=quote)
        return f"{self._base_url}#{fragment}" if fragment else self._base_url

    def serve_requests(self) -> None:
        """Handle requests until the process is interrupted."""
        self._server.run()


def _open_listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, _DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((HOST, 0))
        reason = str(error.strerror).partition(" (")[0]
        raise OSError(f"Cannot listen on port {port}: {reason}. Choose another port, or omit --port.") from error
