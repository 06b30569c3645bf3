"""What one hand has done with the thing that it holds, and when it last fell back."""

from __future__ import annotations

import numpy as np

from kite_monitor.tracking.hand import HandState
from kite_monitor.tracking.moment import RATE_HZ, ArmMoment
from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose

_RISING_M_S, _RISING = 0.035, 2
"""The speed, and for how many moments."""
_STILL_M = 0.005


class Hand:
    """The amounts count from the latest close, and stand after it lets go. Times are seconds."""

    def __init__(self) -> None:
        self._rising = 0
        self._rests_at: Floats | None = None
        self.tool: Pose | None = None
        self.closed_at: Pose | None = None
        self.state = HandState.OPEN
        self.since_s = 0.0
        """When it came to that state."""
        self.let_go = False
        """Whether it is open after holding something."""
        self.rise_m = self.travel_m = self.turn_rad = 0.0
        self.backed_off_s: tuple[float, float] | None = None
        """The start and the end, so far, of the latest rise with nothing in hand."""
        self.still_since_s = 0.0

    def update(self, time_s: float, arm: ArmMoment) -> None:
        before, tool = self.state, arm.tool
        state = arm.hold.state if arm.hold.closed else HandState.OPEN
        if state is not before:
            self.since_s, self.let_go = (
                time_s,
                (before, state) == (HandState.HOLDING, HandState.OPEN),
            )
        if before is HandState.OPEN and state is not HandState.OPEN:
            self.closed_at = tool
            self.rise_m = self.travel_m = self.turn_rad = 0.0
        if tool and self.tool:
            self._note_motion(time_s, tool, self.tool, state)
        if state is not HandState.OPEN and tool and self.tool and self.closed_at:
            moved = tool.position - self.closed_at.position
            self.rise_m, self.travel_m = float(moved[2]), float(np.linalg.norm(moved))
            self.turn_rad += angle_between(tool, self.tool)
        self.state, self.tool = state, tool

    def _note_motion(self, time_s: float, tool: Pose, last: Pose, state: HandState) -> None:
        rises = (tool.position[2] - last.position[2]) * RATE_HZ > _RISING_M_S
        self._rising = self._rising + 1 if rises and state is not HandState.HOLDING else 0
        if self._rising >= _RISING:
            self.backed_off_s = time_s - self._rising / RATE_HZ, time_s
        if self._rests_at is None or np.linalg.norm(tool.position - self._rests_at) > _STILL_M:
            self._rests_at, self.still_since_s = tool.position, time_s


def angle_between(one: Pose, other: Pose) -> float:
    return 2 * float(np.arccos(min(abs(float(one.quaternion @ other.quaternion)), 1.0)))
