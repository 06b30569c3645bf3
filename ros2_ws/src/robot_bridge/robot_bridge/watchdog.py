"""What must be true around the arms for them to move."""

from __future__ import annotations

import math

from roboretry_core.profile import Profile
from robot_bridge.config import SafetyConfig
from robot_bridge.joints import Joints

PEERS = ("policy", "manager")
_ABSENCE_S = 1.0


class Watchdog:
    def __init__(self, profile: Profile, config: SafetyConfig, joints: Joints) -> None:
        self._arms, self._config = profile.arms, config
        self._joints, self._monotonic = joints, joints.monotonic
        self._pulses = dict.fromkeys(PEERS, -math.inf)
        self._looked_s = self._monotonic()
        self.wiring = ""
        """What is wrong with the graph, such as a second commander. The node keeps it current."""

    def pulse(self, peer: str) -> None:
        self._pulses[peer] = self._monotonic()

    def absence(self) -> str:
        """In words, a long time since the last call, in which nobody watched the arms. Or empty.

        Arms that stood still with a frozen bridge must not set off again by themselves.
        """
        before, self._looked_s = self._looked_s, self._monotonic()
        if (away_s := self._looked_s - before) <= max(_ABSENCE_S, self._config.pulse_s):
            return ""
        return f"the bridge itself was frozen for {away_s:.1f} s"

    def fresh(self, arm: str) -> bool:
        return self._joints.age_s(arm) <= self._config.joints_s

    def fault(self) -> str:
        """In words, or empty."""
        for name, arm in self._arms.items():
            if not self.fresh(name):
                return (
                    f"the {name} arm's joints are stale: nothing new on {arm.joint_topic} "
                    f"for {self._config.joints_s:g} s"
                )
        for peer, heard_s in self._pulses.items():
            if self._monotonic() - heard_s > self._config.pulse_s:
                return f"the {peer} node has sent no pulse for {self._config.pulse_s:g} s"
        return self.wiring
