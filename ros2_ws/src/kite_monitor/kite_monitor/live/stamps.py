"""Keeps a running robot's messages on one clock, as they come."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Mapping

import numpy as np

from roboretry_core.messages import clocks
from roboretry_core.messages.notes import Notes
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.roles import Role
from roboretry_core.messages.standard import NS, Message, nanoseconds
from roboretry_core.messages.streams import OTHER_CLOCK, RESTAMPED

_SLACK = NS // 2
"""Publishers that share a topic interleave, so a stamp this much behind the newest is in order."""
_JUMP = 3
"""Stamps in a row that are further behind than that mean that the clock has jumped back."""
_DELAYS = 32


class Restamper:
    """The joints define the clock or, on a robot with none, the main camera."""

    def __init__(self, roles: Mapping[str, Role], notes: Notes) -> None:
        self._roles, self._notes = roles, notes
        ranked = (it for role in ("joints", "colour") for it in roles if roles[it] == role)
        self._reference = next(ranked, "")
        self._delays: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_DELAYS))
        self._newest = self._behind = 0
        self._offset: int | None = None
        """The sensors' clock less that of receipt; None until the reference has spoken."""

    def can_place(self, topic: str) -> bool:
        """Not until the reference has shown which clock is meant."""
        return self._offset is not None or topic == self._reference

    @property
    def in_doubt(self) -> bool:
        """The last stamp was either wrong, or the first after a jump."""
        return self._behind > 0

    def restamp(self, topic: str, message: Message, received: int) -> bool:
        """Put the message's stamp on the robot's clock. True if that clock has jumped back."""
        jumped = self.can_place(topic) and self._check(topic, message, received)
        if jumped:
            self._delays.clear()
        self._line_up(topic, message, received)
        return jumped

    def _check(self, topic: str, message: Message, received: int) -> bool:
        """Puts receive time in the place of a bad stamp."""
        if topic == self._reference:
            return self._follow(topic, message.header.stamp, received)
        expected = received + (self._offset or 0)
        for stamped in getattr(message, "transforms", (message,)):
            stamp = nanoseconds(stamped.header.stamp)
            apart = min(abs(stamp - self._newest), abs(stamp - expected)) > OTHER_CLOCK
            if not stamp or apart:
                self._replace(topic, stamped.header.stamp, expected)
        return False

    def _line_up(self, topic: str, message: Message, received: int) -> None:
        """Takes back the lead of a clock that runs a little ahead."""
        if self._roles.get(topic) not in clocks.STAMPED or not (stamp := stamp_of(message)):
            return
        self._delays[topic].append(received - stamp)
        delays, reference = self._delays[topic], self._delays.get(self._reference)
        # Nearly always nothing arrives early, and this is the hot path.
        if topic == self._reference or not reference or min(*delays, *reference) >= 0:
            return
        if ahead := clocks.lead(np.array(delays), np.array(reference), received):
            time = message.header.stamp
            time.sec, time.nanosec = divmod(stamp - ahead, NS)
            self._notes.say(clocks.told(topic, ahead), key=("clock", topic))

    def _follow(self, topic: str, time: Message, received: int) -> bool:
        stamp = nanoseconds(time)
        self._behind = self._behind + 1 if 0 < stamp < self._newest - _SLACK else 0
        jumped = self._behind >= _JUMP
        if jumped:
            self._newest = self._behind = 0
        elif self._behind or not stamp:
            stamp = received + (self._offset or 0)
            self._replace(topic, time, stamp)
        self._newest, self._offset = max(self._newest, stamp), stamp - received
        return jumped

    def _replace(self, topic: str, time: Message, stamp: int) -> None:
        time.sec, time.nanosec = divmod(stamp, NS)
        self._notes.say(f"{topic}: {RESTAMPED}")
