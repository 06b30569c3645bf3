"""Which sensor messages are an attempt's, in lockstep.

Stamps alone cannot tell. After a bridge's restart or a jump of its clock, messages that are still
queued or kept may carry the very stamps of a later attempt.
"""

from __future__ import annotations

from collections import Counter

from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.standard import NS, Message

_ROUNDING = NS // 1000
_EARLY = 32
"""Messages of a topic that may overtake the news of their attempt's start."""


class Ticks:
    """Each topic comes in unbroken runs of a message a step. The attempt's begins at its start."""

    def __init__(self, rate_hz: float) -> None:
        self.counts: Counter[str] = Counter()
        """The attempt's messages so far, by topic."""
        self.jump: str | None = None
        """How one of its runs broke, if one has."""
        self._period = NS / rate_hz
        self._start: int | None = None
        self._last: dict[str, int] = {}
        self._open: set[str] = set()
        self._early: dict[str, list[Message]] = {}

    def begin(self, start: int) -> list[tuple[str, Message]]:
        """Follow the attempt with this start. Returns the messages of it that are already here."""
        self._start, self.jump = start, None
        self._open = {topic for topic, run in self._early.items() if stamp_of(run[0]) == start}
        here = [(topic, it) for topic in sorted(self._open) for it in self._early.pop(topic)]
        self.counts = Counter(topic for topic, _ in here)
        return here

    def admits(self, topic: str, message: Message) -> bool:
        stamp, last = stamp_of(message), self._last.get(topic)
        self._last[topic] = stamp
        if last is None or abs(stamp - last - self._period) > _ROUNDING:
            self._early[topic] = []
            if last is not None and topic in self._open:
                self._open.remove(topic)
                self.jump = f"the clock jumped by {(stamp - last) / NS:.1f} s on {topic}"
            elif stamp == self._start and not self.counts[topic]:
                self._open.add(topic)
                del self._early[topic]
        if topic in self._open:
            self.counts[topic] += 1
        elif topic in self._early and len(self._early[topic]) < _EARLY:
            self._early[topic].append(message)
        return topic in self._open
