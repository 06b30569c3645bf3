"""Serves a function over openpi's protocol."""

from __future__ import annotations

import asyncio
import hmac
import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http import HTTPStatus

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.text import BRIEF, one_line
from roboretry_policy.remote import wire
from roboretry_policy.remote.wire import Tree

Infer = Callable[[Tree], Tree]

LOOPBACK = "127.0.0.1"
MAX_MIB = 64
MAX_CLIENTS = 256

_LOG = logging.getLogger(__name__)
_HANDSHAKES = logging.getLogger(f"{__name__}.handshakes")
_HANDSHAKES.setLevel(logging.CRITICAL)  # Or every port scan would print a traceback.


@contextmanager
def serving(
    infer: Infer,
    metadata: Tree,
    host: str = LOOPBACK,
    port: int = 0,
    *,
    key: str = "",
    max_bytes: int = MAX_MIB * 2**20,
) -> Iterator[str]:
    """Serve in the background, and give the URL. Port 0 is any that is free.

    `infer` runs on one thread, apart from the sockets', so pings and /healthz never wait for it.
    """
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    host_of = _Host(infer, metadata, key)
    try:
        opening = host_of.open(host, port, max_bytes)
        try:
            port = asyncio.run_coroutine_threadsafe(opening, loop).result()
        except (OSError, UnicodeError) as error:
            raise InputError(f"cannot listen on {one_line(host)} port {port}: {error}") from error
        try:
            yield f"ws://{f'[{host}]' if ':' in host else host}:{port}"
        finally:
            asyncio.run_coroutine_threadsafe(host_of.close(), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class _Host:
    _server: Server

    def __init__(self, infer: Infer, metadata: Tree, key: str) -> None:
        self._infer, self._greeting = infer, wire.pack(metadata)
        self._authorization = f"Api-Key {key}".encode() if key else b""
        self._worker = ThreadPoolExecutor(1)

    async def open(self, host: str, port: int, max_bytes: int) -> int:
        self._server = await serve(
            self._converse,
            host,
            port,
            process_request=self._admit,
            compression=None,
            max_size=max_bytes,
            max_queue=1,
            ping_timeout=None,
            close_timeout=2,
            server_header=None,
            logger=_HANDSHAKES,
        )
        return int(next(iter(self._server.sockets)).getsockname()[1])

    async def close(self) -> None:
        self._server.close()
        await self._server.wait_closed()
        self._worker.shutdown()

    def _admit(self, client: ServerConnection, request: Request) -> Response | None:
        if request.path == "/healthz":
            return client.respond(HTTPStatus.OK, "OK\n")
        if "Origin" in request.headers:  # Any page that the user visits could reach loopback.
            return client.respond(HTTPStatus.FORBIDDEN, "Web pages may not use this server.\n")
        given = ",".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if self._authorization and not hmac.compare_digest(given, self._authorization):
            return client.respond(HTTPStatus.UNAUTHORIZED, "Send Authorization: Api-Key KEY.\n")
        if len(self._server.connections) >= MAX_CLIENTS:
            return client.respond(HTTPStatus.SERVICE_UNAVAILABLE, "Too many clients.\n")
        return None

    async def _converse(self, client: ServerConnection) -> None:
        loop, timing = asyncio.get_running_loop(), dict[str, float]()
        with suppress(ConnectionClosed):
            await client.send(self._greeting)
            async for message in client:
                began = time.monotonic()
                reply = await loop.run_in_executor(
                    self._worker, self._answer, client, message, timing
                )
                await client.send(reply)
                if isinstance(reply, str):
                    await client.close(CloseCode.INTERNAL_ERROR, "See the last frame.")
                timing = {"prev_total_ms": 1000 * (time.monotonic() - began)}

    def _answer(self, client: ServerConnection, message: str | bytes, timing: Tree) -> str | bytes:
        """The reply, or an error as text. A traceback stays in the server's own log."""
        if client.close_code is not None:
            return "The client left while its request was queued."
        try:
            if isinstance(message, str):
                raise wire.BadMessage("a request must be a binary frame of msgpack")
            request, began = wire.unpack(message), time.monotonic()
            result = self._infer(request)
            timing = {"infer_ms": 1000 * (time.monotonic() - began), **timing}
            return wire.pack({**result, "server_timing": timing})
        except Exception as error:
            text = f"{type(error).__name__}: {one_line(error, BRIEF)}"
            unexpected = not isinstance(error, RoboretryError)
            _LOG.warning("a request failed: %s", text, exc_info=unexpected)
            return text
