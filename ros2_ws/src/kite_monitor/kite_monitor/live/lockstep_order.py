"""Puts a lockstep attempt's messages back in the order in which they happened.

Topics overtake each other on the way. The watcher's scores must not depend on that.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from roboretry_core import topics
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.roles import roles
from roboretry_core.messages.standard import Message
from roboretry_core.profile import Profile

_ORDER = ("tf", "info", "depth", "joints", "colour")


class LockstepOrder:
    """One attempt. Every sensor has a message at each instant, and one action lies between two."""

    def __init__(self, profile: Profile, start: int) -> None:
        sensors = {topic: role for topic, role in roles(profile).items() if role in _ORDER}
        ordered = sorted(sensors, key=lambda topic: _ORDER.index(sensors[topic]))
        self._sensors: dict[str, deque[Message]] = {topic: deque() for topic in ordered}
        self._actions: deque[Message] = deque()
        self._chunks: dict[int, Message] = {}
        self._start, self._first = start, True

    def add(self, topic: str, message: Message) -> None:
        if topic == topics.EXECUTED_ACTION:
            self._actions.append(message)
        elif topic == topics.ACTION_CHUNK:
            self._chunks.setdefault(message.chunk, message)
        elif topic in self._sensors and stamp_of(message) >= self._start:
            self._sensors[topic].append(message)

    def overdue(self) -> list[str]:
        """The topics that an instant which has begun to arrive still lacks."""
        return self._lacking() if any(self._sensors.values()) else []

    def whole(self) -> Iterator[tuple[int, list[tuple[str, Message]]]]:
        """Take out each instant that is complete: its stamp, what led to it, and its sensors."""
        while not self._lacking():
            messages = []
            if not self._first:
                action = self._actions.popleft()
                if action.step == 0:
                    messages.append((topics.ACTION_CHUNK, self._chunks.pop(action.chunk)))
                messages.append((topics.EXECUTED_ACTION, action))
            messages += [(topic, queue.popleft()) for topic, queue in self._sensors.items()]
            self._first = False
            yield stamp_of(messages[-1][1]), messages

    def _lacking(self) -> list[str]:
        lacking = [topic for topic, queue in self._sensors.items() if not queue]
        if self._first:
            return lacking
        if not self._actions:
            return [*lacking, topics.EXECUTED_ACTION]
        action = self._actions[0]
        unplanned = action.step == 0 and action.chunk not in self._chunks
        return lacking + [topics.ACTION_CHUNK] * unplanned
