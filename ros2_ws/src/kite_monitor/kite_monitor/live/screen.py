"""Drops joint states that no arm could have reached, as the message buffer does with hindsight."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Mapping
from types import SimpleNamespace

from roboretry_core.messages.joints import JointScreen
from roboretry_core.messages.ours import stamp_of
from roboretry_core.messages.roles import Role
from roboretry_core.messages.standard import BadMessage, Message, joint_positions

_KEPT = 32


class Screen:
    def __init__(self, roles: Mapping[str, Role]) -> None:
        self._roles = roles
        self._joints: dict[str, JointScreen] = defaultdict(JointScreen)
        self._ignored: deque[int] = deque(maxlen=_KEPT)
        """Stamps, which the transforms that are worked out from those joint states share."""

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
            return message  # The message buffer has counted it.
        if positions is None:
            self._ignored.append(stamp)
            return None
        return SimpleNamespace(
            header=message.header, name=list(positions), position=list(positions.values())
        )

    def restart(self) -> None:
        self._joints.clear()
