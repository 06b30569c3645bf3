"""Asks a user's service, or the operator, how an attempt went. Nothing here blocks."""

from __future__ import annotations

import os
import select
import sys
import termios
from typing import Any, NamedTuple

from std_srvs.srv import SetBool, Trigger

from roboretry_core import topics
from roboretry_core.failure import Outcome
from roboretry_core.messages.standard import Message
from roboretry_core.ros.config import VerdictConfig
from roboretry_core.ros.endpoint import Endpoint
from roboretry_core.text import BRIEF, one_line

_STDIN = 0
_WORDS = {
    **dict.fromkeys(("y", "yes"), Outcome.SUCCESS),
    **dict.fromkeys(("n", "no"), Outcome.FAILURE),
    **dict.fromkeys(("u", "unknown"), Outcome.UNKNOWN),
}


class Answer(NamedTuple):
    outcome: Outcome
    reason: str


class Judge:
    """One question at a time: `ask`, then spin the node and `poll` until there is an answer."""

    def __init__(self, endpoint: Endpoint, name: str, limit_s: float) -> None:
        self.name, self._endpoint, self._limit_s = name, endpoint, limit_s
        self._deadline: float | None = None

    def ask(self) -> None:
        self.drop()
        self._deadline = self._endpoint.clock + self._limit_s

    def poll(self) -> Answer | None:
        if self._deadline is None:
            return None
        answer = self._listen()
        if answer is None and self._endpoint.clock > self._deadline:
            answer = Answer(Outcome.UNKNOWN, f"no verdict from {self.name} in {self._limit_s:g} s")
        if answer is not None:
            self.drop()
        return answer

    def drop(self) -> None:
        """Withdraw the question, so that a late answer is never taken for the next one's."""
        self._deadline = None

    def _listen(self) -> Answer | None:
        raise NotImplementedError


class _Service(Judge):
    def __init__(self, endpoint: Endpoint, config: VerdictConfig) -> None:
        super().__init__(endpoint, f"the service {config.service}", config.service_s)
        self._client = endpoint.node.create_client(Trigger, config.service)
        self._call: Any = None

    def drop(self) -> None:
        super().drop()
        if self._call is not None and not self._call.done():
            self._client.remove_pending_request(self._call)
        self._call = None

    def _listen(self) -> Answer | None:
        if self._call is None and self._client.service_is_ready():
            self._call = self._client.call_async(Trigger.Request())
        if self._call is None or not self._call.done():
            return None
        reply = self._call.result()
        said = one_line(reply.message, BRIEF)
        return _said(reply.success, f"by {self.name}{f': {said}' if said else ''}")


class OperatorJudge(Judge):
    def __init__(self, endpoint: Endpoint, config: VerdictConfig, *, quiet: bool = False) -> None:
        """`quiet` leaves the asking to another process, unless this one has the terminal."""
        super().__init__(endpoint, "the operator", config.operator_s)
        self._quiet = quiet
        self._answer: Answer | None = None
        endpoint.node.create_service(SetBool, topics.OPERATOR_VERDICT, self._on_call)

    def ask(self) -> None:
        super().ask()
        self._answer = None
        if os.isatty(_STDIN):
            termios.tcflush(_STDIN, termios.TCIFLUSH)  # What was typed before is no answer.
        self._prompt()

    def _prompt(self) -> None:
        ways = f"call {topics.OPERATOR_VERDICT}"
        if os.isatty(_STDIN):
            ways = f"type y, n or u (unknown) and Enter, or {ways}"
        elif self._quiet:
            return
        print(f"Did the attempt succeed? To answer, {ways}.", file=sys.stderr, flush=True)

    def _listen(self) -> Answer | None:
        if self._answer is None and os.isatty(_STDIN) and select.select([_STDIN], [], [], 0)[0]:
            word = os.read(_STDIN, 4096).decode(errors="replace").strip().lower()
            if word in _WORDS:
                return Answer(_WORDS[word], f"by {self.name}")
            self._prompt()
        return self._answer

    def _on_call(self, request: Message, response: Message) -> Message:
        response.success = self._deadline is not None and self._answer is None
        if response.success:
            self._answer = _said(request.data, f"by {self.name}")
        else:
            response.message = "no attempt is waiting for a verdict"
        return response


def _said(succeeded: bool, reason: str) -> Answer:
    return Answer(Outcome.SUCCESS if succeeded else Outcome.FAILURE, reason)


def open_judge(endpoint: Endpoint, config: VerdictConfig) -> Judge | None:
    """None unless the verdict is to come from a service or the operator."""
    if config.source == "service":
        return _Service(endpoint, config)
    return OperatorJudge(endpoint, config) if config.source == "operator" else None
