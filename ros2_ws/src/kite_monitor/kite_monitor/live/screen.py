"""Mends a running robot's messages as they come, as the assembler does with hindsight."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Mapping
from types import SimpleNamespace

import numpy as np

from roboretry_core.messages import clocks
from roboretry_core.messages.assembler import Role
from roboretry_core.messages.joints import JointScreen
from roboretry_core.messages.notes import Notes
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.standard import NS, BadMessage, Message, joint_positions

_KEPT = 32


class Screen:
    def __init__(self, roles: Mapping[str, Role], notes: Notes) -> None:
        self._roles, self._notes = roles, notes
        ranked = (it for role in ("joints", "colour") for it in roles if roles[it] == role)
        self._reference = next(ranked, None)
        self._delays: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_KEPT))
        self._joints: dict[str, JointScreen] = defaultdict(JointScreen)
        self._ignored: deque[int] = deque(maxlen=_KEPT)
        """Stamps, which the transforms that are worked out from those joint states share."""

    def line_up(self, topic: str, message: Message, received: int) -> None:
        """Put the message's stamp on the robot's clock."""
        if self._roles.get(topic) not in clocks.STAMPED or not (stamp := stamp_of(message)):
            return
        self._delays[topic].append(received - stamp)
        delays, reference = self._delays[topic], self._delays.get(self._reference or "")
        # Nearly always nothing arrives early, and this is the hot path.
        if topic == self._reference or not reference or min(*delays, *reference) >= 0:
            return
        if ahead := clocks.lead(np.array(delays), np.array(reference), received):
            time = message.header.stamp
            time.sec, time.nanosec = divmod(stamp - ahead, NS)
            self._notes.say(clocks.told(topic, ahead), key=("clock", topic))

    def believed(self, topic: str, message: Message) -> Message | None:
        """The message with its angles unwrapped, or None if it tells of no state of the arm."""
        role, stamp = self._roles.get(topic), stamp_of(message)
        if role == "tf" and stamp in self._ignored:
            return None
        if role != "joints":
            return message
        try:
            positions = self._joints[topic].take(stamp, joint_positions(message))
        except BadMessage:
            return message  # The assembler has counted it.
        if positions is None:
            self._ignored.append(stamp)
            return None
        return SimpleNamespace(
            header=message.header, name=list(positions), position=list(positions.values())
        )

    def restart(self) -> None:
        self._delays.clear()
        self._joints.clear()
