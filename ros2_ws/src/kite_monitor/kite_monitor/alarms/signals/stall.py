"""A robot that stands still with work left to do."""

from __future__ import annotations

import numpy as np

from kite_monitor.alarms.signals.base import Lacks, Reading, Signal
from kite_monitor.tracking.moment import Moment
from kite_monitor.tracking.posture import appearance, has_body, posture
from roboretry_core.arrays import Floats
from roboretry_core.profile import Profile


class StallTimer(Signal):
    """Seconds since anything moved."""

    name = "stall_timer"
    description = "The robot has stopped moving."
    threshold = 3.0
    spread = 0.5

    def __init__(self, profile: Profile, instruction: str) -> None:
        super().__init__(profile, instruction)
        self._anchor: Floats | None = None
        self._since_s = 0.0
        self._expected = bool(instruction.strip())
        """A robot that has no task and has never moved is only waiting."""

    def score(self, now: Moment) -> Reading | Lacks | None:
        if has_body(self.profile):
            state = posture(self.profile, now)
        elif now.looking:
            state = appearance(self.profile, now, 32, 24)
        else:
            return None
        anchor = self._anchor
        if state is None or anchor is None or np.abs(state - anchor).max() > 1:
            self._expected |= state is not None and anchor is not None
            self._anchor, self._since_s = state, now.time_s
        if state is None:
            return Lacks("joint states or pictures")
        return Reading(now.time_s - self._since_s if self._expected else 0.0)


class Stall(StallTimer):
    """The timer, which stops once the task is seen to be done."""

    name = "stall"
    usual = 2.2
    follows_task = True

    def score(self, now: Moment) -> Reading | Lacks | None:
        if now.task.lost:
            return Lacks(now.task.lacks)
        return Reading(0.0) if now.task.may_be_done else super().score(now)
