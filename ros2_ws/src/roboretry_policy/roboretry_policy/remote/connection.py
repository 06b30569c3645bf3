"""One connection to a policy server, on which nothing waits past its deadline.

The protocol numbers no request. So any fault ends the connection, and a late reply is never read.
"""

from __future__ import annotations

import logging
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http import HTTPStatus

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.frames import CloseCode
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

from roboretry_core.errors import InputError, RoboretryError
from roboretry_core.servers import api_key
from roboretry_core.text import BRIEF, one_line
from roboretry_policy.remote import wire
from roboretry_policy.remote.config import KEY_VARIABLE
from roboretry_policy.remote.messages import Description, read_description
from roboretry_policy.remote.wire import BadMessage, Tree

MAX_REPLY_BYTES = 16 * 2**20
_PAUSE_S = 0.25
_QUIET = logging.getLogger(__name__)
_QUIET.setLevel(logging.CRITICAL)  # Its faults reach the caller, and its debug lines hold the key.


class ServerFault(RoboretryError):
    """The policy server failed."""


class NoReply(ServerFault):
    """It stalled, or the connection was lost."""


class BadReply(ServerFault):
    """It answered with an error, or with something that must not be executed."""


class Connection:
    """Creating it connects, trying for up to `connect_s`. Use it from one thread at a time."""

    description: Description | None
    """None for a stock server."""
    reset_pose: object
    """As the metadata has it, unchecked. openpi's ALOHA checkpoints give one arm's joints."""
    _connection: ClientConnection

    def __init__(self, url: str, connect_s: float) -> None:
        self.url, self._key, self._held = url, api_key(KEY_VARIABLE), ExitStack()
        deadline = time.monotonic() + connect_s
        while True:
            try:
                self._open(max(deadline - time.monotonic(), _PAUSE_S))
                return
            except NoReply as fault:
                if time.monotonic() + _PAUSE_S > deadline:
                    raise ServerFault(
                        f"no policy server answered at {url} for {connect_s:g} s: {fault}"
                    ) from None
            except (BadReply, BadMessage) as fault:
                self.close()
                said = self.quote(str(fault))
                raise ServerFault(f"{url} sent no metadata that can be used: {said}") from None
            time.sleep(_PAUSE_S)

    def exchange(self, request: Tree, limit_s: float) -> Tree:
        """The reply. After a `NoReply` or a `BadReply`, this connection is closed."""
        data = wire.pack(request)
        with self._within(limit_s):
            with suppress(TimeoutError):
                self._receive(0)
                raise BadReply("it sent a message that nothing had asked for")
            self._connection.send(data)
            return self._receive()

    def close(self) -> None:
        """At once, with no closing handshake for a stalled server to hold up."""
        self._cut()
        self._held.close()

    def quote(self, text: str) -> str:
        """A server's words, fit to be shown and recorded."""
        return one_line(text.replace(self._key, "[key]") if self._key else text, BRIEF)

    def _open(self, limit_s: float) -> None:
        """With a socket of our own, no proxy and no redirect gets the key."""
        where = parse_uri(self.url)
        try:
            plain = socket.create_connection((where.host, where.port), limit_s)
            plain.settimeout(None)
            opening = connect(
                self.url,
                sock=plain,
                additional_headers={"Authorization": f"Api-Key {self._key}"} if self._key else {},
                compression=None,
                open_timeout=limit_s,
                ping_interval=None,  # A stock server answers none while it infers.
                close_timeout=1,
                max_size=MAX_REPLY_BYTES,
                logger=_QUIET,
            )
            self._connection = self._held.enter_context(opening)
        except InvalidStatus as error:
            raise self._refusal(error.response.status_code) from None
        except (ssl.SSLError, ValueError) as error:
            raise ServerFault(f"cannot connect to {self.url}: {self.quote(str(error))}") from None
        except (OSError, WebSocketException) as error:
            raise NoReply(self.quote(getattr(error, "strerror", "") or str(error))) from None
        with self._within(limit_s):
            metadata = self._receive()
        self.description = read_description(metadata)
        self.reset_pose = metadata.get("reset_pose")

    def _refusal(self, status: int) -> RoboretryError:
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            advice = f"{'check' if self._key else 'set'} {KEY_VARIABLE}"
            return InputError(f"the policy server at {self.url} refused us ({status}); {advice}")
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return NoReply(f"HTTP {status}")
        return ServerFault(f"{self.url} is not a policy server: it answered HTTP {status}")

    def _receive(self, limit_s: float | None = None) -> Tree:
        message = self._connection.recv(limit_s)
        if isinstance(message, str):  # A stock server sends a traceback, which ends in the cause.
            lines = message.rstrip().splitlines() or [""]
            raise BadReply(f"it sent the error: {self.quote(lines[-1])}")
        try:
            return wire.unpack(message)
        except BadMessage as error:
            raise BadReply(f"it sent a bad message: {self.quote(str(error))}") from None

    @contextmanager
    def _within(self, limit_s: float) -> Iterator[None]:
        """A timer cuts the socket, because a send to a frozen server has no deadline of its own."""
        timer, deadline = threading.Timer(limit_s, self._cut), time.monotonic() + limit_s
        timer.daemon = True
        timer.start()
        try:
            yield
        except ConnectionClosed as error:
            self.close()
            if time.monotonic() >= deadline:
                raise NoReply(f"it sent no reply within {limit_s:g} s") from None
            raise self._loss(error) from None
        except BaseException:
            self.close()
            raise
        finally:
            timer.cancel()

    def _loss(self, error: ConnectionClosed) -> ServerFault:
        if error.rcvd and error.rcvd.code == CloseCode.MESSAGE_TOO_BIG:
            return BadReply(f"it refused a request as too large: {self.quote(error.rcvd.reason)}")
        if error.sent and error.sent.code == CloseCode.MESSAGE_TOO_BIG:
            return BadReply(f"its reply is over {MAX_REPLY_BYTES // 2**20} MiB")
        return NoReply("the connection was lost")

    def _cut(self) -> None:
        with suppress(OSError):
            self._connection.socket.shutdown(socket.SHUT_RDWR)
