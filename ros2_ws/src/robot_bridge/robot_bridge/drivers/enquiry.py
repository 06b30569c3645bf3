"""Asks a robot's driver how it is set up, where a command would otherwise be misread."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from roboretry_core.messages.standard import Message
from roboretry_core.text import one_line
from robot_bridge.drivers.base import Wire
from robot_bridge.drivers.outlet import vendor_class

_EVERY_S = 1.0


class Enquiry:
    """It keeps asking, since a driver that restarts may be set up otherwise."""

    def __init__(
        self, node: Any, wire: Wire, judge: Callable[[Message], str], **request: object
    ) -> None:
        """`judge` says what is wrong with an answer, or nothing."""
        kind = vendor_class(wire.type)
        self._client, self._request = node.create_client(kind, wire.name), kind.Request(**request)
        self._fault = self._unanswered = f"{wire.name} has not answered"
        self._judge, self._asked_at = judge, -math.inf

    @property
    def is_served(self) -> bool:
        return bool(self._client.service_is_ready())

    def missing(self) -> list[str]:
        if not self.is_served:
            self._fault = self._unanswered
        elif time.monotonic() - self._asked_at > _EVERY_S:
            self._asked_at = time.monotonic()
            self._client.call_async(self._request).add_done_callback(self._answered)
        return [self._fault] if self._fault else []

    def _answered(self, question: Any) -> None:
        self._fault = one_line(self._judge(question.result()), 500)
