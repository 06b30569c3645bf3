"""Stands before every route, since the page can move a robot and any site can address loopback."""

from __future__ import annotations

import html
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 65_536
_PAGE = (
    '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">'
    "<title>roboretry console</title><h1>roboretry console</h1><p>{}</p></html>"
)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def refusal(request: Headers, status: int, reason: str) -> Response:
    """A page for a person who opened the address, and `{reason}` for our scripts."""
    if "text/html" not in request.get("accept", ""):
        return JSONResponse({"reason": reason}, status)
    sentence = html.escape(f"{reason[:1].upper()}{reason[1:]}.")
    return HTMLResponse(_PAGE.format(sentence), status)


class Guard:
    """The token is the first part of every path. A cookie would go to this host's other ports."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._root = app, f"/{secrets.token_urlsafe(24)}"
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
        self.url = f"http://127.0.0.1:{port}{self._root}/"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        if refused := self._refusal(scope):
            status, reason = refused
            await refusal(Headers(scope=scope), status, reason)(scope, receive, hardened)
        else:
            await self._app({**scope, "root_path": self._root}, receive, hardened)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        if (host := headers.get("host")) not in self._hosts:
            return 403, f"the console answers only as {' or '.join(sorted(self._hosts))}"
        foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        opened = scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document"
        if headers.get("origin") not in (None, f"http://{host}") or (foreign and not opened):
            return 403, "the console takes no request from another site"
        given = "/".join(scope["path"].split("/")[:2]).encode(errors="replace")
        if not secrets.compare_digest(given, self._root.encode()):
            return 403, (
                "this address is not the running console's, which gets a new one at each start; "
                "open the one that it printed, where any unsaved text is waiting"
            )
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return 413, f"a request must state its length, of {MAX_BODY_BYTES} bytes at most"
        return None
