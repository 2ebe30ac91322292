"""The Flask application, which serves the static files, the vendor assets and the JSON endpoints."""

import mimetypes
from collections.abc import Mapping

import msgspec
from flask import Flask, Response, abort, request

from explorer.api.graph import Graph
from explorer.core.errors import DatabaseError, InputError, QuestionError
from explorer.web.endpoints import ENDPOINTS
from explorer.web.program_cache import ProgramCache
from explorer.web.security import install_security_hooks
from explorer.web.serialization import encode_response

# The Windows registry often maps `.js` to text/plain, and browsers refuse to run a module of that type.
_MIME_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}


def create_app(graph: Graph, token: str, vendor_assets: Mapping[str, bytes]) -> Flask:
    """Return an application whose paths all begin with `token`. `vendor_assets` has file contents by file name."""
    for suffix, mime_type in _MIME_TYPES.items():
        mimetypes.add_type(mime_type, suffix)
    app = Flask(__name__, static_url_path=f"/{token}/static")
    install_security_hooks(app, token)
    cache = ProgramCache(graph)

    @app.get(f"/{token}/")
    def serve_index() -> Response:
        return app.send_static_file("index.html")

    @app.get(f"/{token}/vendor/<filename>")
    def serve_vendor_asset(filename: str) -> Response:
        return Response(vendor_assets.get(filename) or abort(404), mimetype=mimetypes.guess_type(filename)[0])

    @app.post(f"/{token}/api/<route>")
    def serve_endpoint(route: str) -> Response:
        endpoint = ENDPOINTS.get(route) or abort(404)
        try:
            with graph.context.translate_errors():
                body, status = endpoint.handle_request(cache, request.get_data()), 200
        except (QuestionError, InputError, msgspec.DecodeError, UnicodeDecodeError) as error:
            body, status = {"error": str(error)}, 400
        except DatabaseError as error:
            body, status = {"error": str(error)}, 503
        return Response(encode_response(body), status, mimetype="application/json")

    return app
