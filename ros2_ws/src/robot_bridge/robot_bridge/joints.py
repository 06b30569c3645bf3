"""The measured joints, how fresh they are, and the clock that stamps them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.messages.standard import NS
from roboretry_core.profile import Profile
from roboretry_core.text import BRIEF, one_line

_JUMP = NS
"""A stamp that is earlier by less than this is only out of order."""


class _Sample(NamedTuple):
    position: float
    stamp: int
    heard_s: float


class Joints:
    """Merges JointState messages by topic and name. A repeated or older stamp is no news."""

    def __init__(self, profile: Profile, monotonic: Callable[[], float]) -> None:
        self._arms, self.monotonic = profile.arms, monotonic
        self._wanted = [source for arm in profile.arms.values() for source in arm.sources]
        self._samples: dict[tuple[str, str], _Sample] = {}
        self._offered: dict[str, list[str]] = {}
        self.topics = list(dict.fromkeys(topic for topic, _ in self._wanted))
        self.clock = 0
        """The sensors' clock: nanoseconds on the first arm's newest joints."""
        self.jumps = 0
        """How often any joint's stamps have jumped back."""

    def add(self, topic: str, positions: Mapping[str, float], stamp: int) -> None:
        now = self.monotonic()
        self._offered[topic] = list(positions)
        for source in self._wanted:
            if source[0] != topic or source[1] not in positions:
                continue
            last = self._samples.get(source)
            if last and last.stamp - _JUMP < stamp <= last.stamp:
                continue
            self.jumps += bool(last and stamp < last.stamp)
            self._samples[source] = _Sample(positions[source[1]], stamp, now)
            if source == self._wanted[0]:
                self.clock = stamp

    def missing(self) -> str:
        """In words, the joints that have never come. Empty once all have."""
        lacks = []
        for topic in self.topics:
            names = [it[1] for it in self._wanted if it[0] == topic and it not in self._samples]
            if names and topic in self._offered:
                has = one_line(", ".join(self._offered[topic]) or "no positions", BRIEF)
                lacks.append(f"{', '.join(names)} on {topic}, which has {has}")
            elif names:
                lacks.append(f"any message on {topic}")
        return "; ".join(lacks)

    def measured(self, arm: str) -> Floats:
        """Radians, in the profile's order."""
        return np.array([sample.position for sample in self._of(arm)])

    def opening(self, name: str) -> float | None:
        """From 0 (closed) to 1 (open), if its gripper reports a position."""
        arm = self._arms[name]
        return arm.gripper.opening(self._samples[arm.sources[-1]].position) if arm.gripper else None

    def stamp(self, arm: str) -> int:
        return max(sample.stamp for sample in self._of(arm))

    def age_s(self, arm: str) -> float:
        """Of its oldest joint. A gripper may report slowly, and does not count."""
        return self.monotonic() - min(sample.heard_s for sample in self._of(arm))

    def _of(self, name: str) -> list[_Sample]:
        arm = self._arms[name]
        return [self._samples[arm.joint_topic, joint] for joint in arm.joints]
