"""Access control for requests, and security headers for responses."""

import secrets

from flask import Flask, Response, request

from explorer.server.home_directory import HOST

_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def install_security_hooks(app: Flask, token: str) -> None:
    """Make `app` reject a request with a foreign `Host` or `Origin`, or whose path does not begin with `token`.

    The token is in the path because a browser would send a cookie to every other port of the same host.
    """
    # This prevents DNS rebinding: such a request has the other site's domain in its Host header.
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]

    @app.before_request
    def authorize_request() -> Response | None:
        if request.origin not in (None, f"http://{request.host}"):
            return Response("Cross-origin requests are not allowed.\n", 403, mimetype="text/plain")
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            message = (
                "The URL's token is missing, or is from an earlier run. Use the link that `explorer open` prints.\n"
            )
            return Response(message, 403, mimetype="text/plain")
        return None

    @app.after_request
    def add_security_headers(response: Response) -> Response:
        response.headers.update(_SECURITY_HEADERS)
        return response
