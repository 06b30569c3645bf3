"""The operator's decisions as service calls. The page and the terminal both act through this."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from roboretry.console.board import Board
from roboretry_core import topics

SERVICES = {
    "stop": topics.STOP,
    "arm": topics.ARM,
    "clear": topics.CLEAR_STOP,
    "confirm": topics.CONFIRM_RESET,
    "mark": topics.MARK_ATTEMPT,
    "advice": topics.EDIT_ADVICE,
}
"""By action."""
USE_HARDWARE_STOP = "If the arms are moving, use the hardware emergency stop."


class Reply(NamedTuple):
    accepted: bool
    reason: str


class Decisions:
    """Nothing here blocks, and any thread may call it."""

    def __init__(self, board: Board, call: Callable[..., Future[Reply]]) -> None:
        """`call` takes a service's name and the request's fields, and sends it at once."""
        self.board, self._call = board, call

    def stop(self) -> Future[Reply]:
        return self._call(SERVICES["stop"])

    def answer(self, action: str, ticket: str, **fields: object) -> Future[Reply]:
        """`ticket` is the offer that the person saw. If that has passed, nothing is sent."""
        if self.board.offers().get(action) != ticket:
            return refusal("that question is no longer open, so nothing was sent")
        if action in ("mark", "advice"):
            return self._call(SERVICES[action], attempt_id=ticket, **fields)
        return self._call(SERVICES[action])


def refusal(reason: str) -> Future[Reply]:
    refused: Future[Reply] = Future()
    refused.set_result(Reply(False, reason))
    return refused
