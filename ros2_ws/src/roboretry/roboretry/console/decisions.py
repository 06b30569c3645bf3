"""The operator's decisions as service calls. The page and the terminal both act through this."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from roboretry.console.board import Board
from roboretry.console.prompts import prompt
from roboretry_core import topics
from roboretry_core.failure import Correction

USE_HARDWARE_STOP = "If the arms are moving, use the hardware emergency stop."


class Reply(NamedTuple):
    accepted: bool
    reason: str
    advice: str = ""
    correction: Correction | None = None
    """With the advice, what the policy would get."""


class Decisions:
    """Nothing here blocks, and any thread may call it."""

    def __init__(self, board: Board, call: Callable[..., Future[Reply]]) -> None:
        """`call` takes a service's name and the request's fields, and sends it at once."""
        self.board, self._call = board, call

    def stop(self) -> Future[Reply]:
        return self._call(topics.STOP)

    def answer(self, name: str, ticket: str, **typed: object) -> Future[Reply]:
        """`ticket` is that of the choice that the person saw. If it passed, nothing is sent."""
        for choice in prompt(self.board).choices:
            if (choice.name, choice.ticket) == (name, ticket):
                return self._call(choice.service, **choice.fields, **typed)
        return refusal("that question is no longer open, so nothing was sent")


def refusal(reason: str) -> Future[Reply]:
    refused: Future[Reply] = Future()
    refused.set_result(Reply(False, reason))
    return refused
