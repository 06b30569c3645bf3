"""Keeps a running robot's messages on one clock, as they come."""

from __future__ import annotations

from roboretry_core.messages.assembler import roles
from roboretry_core.messages.notes import Notes
from roboretry_core.messages.standard import NS, Message, nanoseconds
from roboretry_core.messages.streams import OTHER_CLOCK
from roboretry_core.profile import Profile

_SLACK = NS // 2
"""Publishers that share a topic interleave, so a stamp this much behind the newest is in order."""
_JUMP = 3
"""Stamps in a row that are further behind than that mean that the clock has jumped back."""


class Restamper:
    """The joints define the clock or, on a robot with none, the main camera."""

    def __init__(self, profile: Profile, notes: Notes) -> None:
        topics = [topic for topic, role in roles(profile).items() if role == "joints"]
        self._reference = (topics or [camera.topic for camera in profile.cameras.values()])[0]
        self._notes = notes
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

    def mend(self, topic: str, message: Message, received: int) -> bool:
        """Put receive time in the place of a bad stamp. True if the clock has jumped back."""
        if topic == self._reference:
            return self._follow(topic, message.header.stamp, received)
        expected = received + (self._offset or 0)
        for stamped in getattr(message, "transforms", (message,)):
            stamp = nanoseconds(stamped.header.stamp)
            apart = min(abs(stamp - self._newest), abs(stamp - expected)) > OTHER_CLOCK
            if not stamp or apart:
                self._replace(topic, stamped.header.stamp, expected)
        return False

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
        self._notes.say(
            f"{topic}: stamps are zero, out of order or on another clock; receive time is used"
        )
