"""What the other nodes have said of one attempt."""

from __future__ import annotations

from collections import Counter

from diagnostic_msgs.msg import DiagnosticStatus

from roboretry_core import topics
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.standard import Message

SCORED = topics.SCORES, topics.TASK
"""What the monitor says of each instant."""


class Inbox:
    def __init__(self, attempt_id: str, lockstep: bool) -> None:
        self._attempt_id, self._lockstep = attempt_id, lockstep
        self.latest: dict[str, Message] = {}
        self.counts: Counter[str] = Counter()
        """By topic, of the messages that show the attempt to be getting on."""

    def owns(self, topic: str, message: Message) -> bool:
        if topic in SCORED:
            return all(it.hardware_id == self._attempt_id for it in message.status)
        return bool(message.attempt_id == self._attempt_id)

    def count(self, topic: str) -> None:
        # In real time, scores go on while the attempt is stuck, so they are no progress.
        self.counts[topic] += topic not in SCORED or self._lockstep

    def has_verdict(self) -> bool:
        return topics.VERDICT in self.latest

    def watched(self) -> int:
        """The last instant that the monitor has scored, once any alarm of it is here too."""
        if (scores := self.latest.get(topics.SCORES)) is None:
            return 0
        fired = {it.name for it in scores.status if it.level == DiagnosticStatus.ERROR}
        alarm = self.latest.get(topics.ALARM)
        if fired and not (alarm and alarm.signal in fired):
            return 0
        return min(stamp_of(self.latest[it]) for it in SCORED if it in self.latest)

    def awaited(self) -> str:
        """Whose turn it is, in words."""
        if self.counts[topics.CHUNK_REQUEST] > self.counts[topics.ACTION_CHUNK]:
            return "the policy's next chunk"
        if self._lockstep and self.counts[topics.SCORES] <= self.counts[topics.EXECUTED_ACTION]:
            return "the monitor's scores"
        return "the bridge's next step"
