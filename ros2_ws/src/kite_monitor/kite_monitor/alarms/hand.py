"""What one hand has done with the thing that it holds."""

from __future__ import annotations

import numpy as np

from kite_monitor.alarms.grip import Grip, Hold
from kite_monitor.alarms.moment import ArmMoment
from roboretry_core.geometry import Pose
from roboretry_core.profile import Gripper

_PRISED = 0.1
"""Fingers parted by this share of their range have lost their purchase."""


class Hand:
    """The amounts count from the latest close, and stand after it lets go."""

    def __init__(self, gripper: Gripper) -> None:
        self._grip = Grip(gripper)
        self._closed_at: Pose | None = None
        self._narrowest = 1.0
        self.tool: Pose | None = None
        self.state = Hold.OPEN
        self.since_s = 0.0
        """When it came to that state."""
        self.let_go = False
        """Whether it is open after holding something."""
        self.rise_m = self.travel_m = self.turn_rad = 0.0

    def update(self, time_s: float, arm: ArmMoment) -> None:
        before, state, tool = self.state, self._grip.update(arm), arm.tool
        if state is not before:
            self.since_s, self.let_go = time_s, (before, state) == (Hold.HOLDING, Hold.OPEN)
        if before is Hold.OPEN and state is not Hold.OPEN:
            self._closed_at, self._narrowest = tool, 1.0
            self.rise_m = self.travel_m = self.turn_rad = 0.0
        if state is not Hold.OPEN and tool and self.tool and self._closed_at:
            opening = arm.opening or 0.0
            self._narrowest = min(self._narrowest, opening)
            moved = tool.position - self._closed_at.position
            self.rise_m, self.travel_m = float(moved[2]), float(np.linalg.norm(moved))
            if opening < self._narrowest + _PRISED:
                alike = min(abs(float(tool.quaternion @ self.tool.quaternion)), 1.0)
                self.turn_rad += 2 * float(np.arccos(alike))
        self.state, self.tool = state, tool
