"""Signals that follow the task."""

from __future__ import annotations

from collections import deque

import numpy as np

from kite_monitor.alarms.signals.base import Lacks, Reading, Signal
from kite_monitor.tracking.moment import LOOK_EVERY, RATE_HZ, Moment
from kite_monitor.tracking.posture import appearance, has_body, posture
from roboretry_core.arrays import Floats
from roboretry_core.profile import Profile

_SAME_PLACE = 4
"""In the units of `posture`: 2 cm of the tool."""
_PLACES = 120
_SIGHT = "tool poses, and a detector for this robot's objects"


class NoProgress(Signal):
    """Seconds of moving about without getting anywhere new."""

    name = "no_progress"
    description = "The robot keeps moving, but is getting no further."
    threshold, usual = 5.0, 3.5
    spread = 0.5
    follows_task = True

    def __init__(self, profile: Profile, instruction: str) -> None:
        super().__init__(profile, instruction)
        self._places: deque[Floats] = deque(maxlen=_PLACES)
        self._last: Floats | None = None
        self._circling_s = 0.0

    def score(self, now: Moment) -> Reading | Lacks | None:
        if now.task.may_be_done:
            return Lacks(now.task.lacks) if now.task.lost else Reading(0.0)
        if not now.looking:
            return None
        body = has_body(self.profile)
        state = posture(self.profile, now) if body else appearance(self.profile, now, 32, 24)
        last, self._last = self._last, state
        if state is None:
            return Lacks("joint states or pictures")
        if not self._places or np.abs(np.array(self._places) - state).max(1).min() > _SAME_PLACE:
            self._places.append(state)
            self._circling_s = 0.0
        elif last is not None and np.abs(state - last).max() > 1:
            self._circling_s += LOOK_EVERY / RATE_HZ
        return Reading(self._circling_s)


class Overdue(Signal):
    """When the task would be done if all went well from here, in seconds from its start."""

    name = "overdue"
    description = "Too much of the task is left to finish in the time that successes take."
    threshold = 1.0
    spread = 0.15
    needs_calibration = is_time = follows_task = True

    def score(self, now: Moment) -> Reading | Lacks:
        if (left_s := now.task.left_s) is None:
            return Lacks(now.task.lacks)
        return Reading(now.time_s + left_s if left_s else 0.0)


class StoppedShort(Signal):
    """Seconds for which a load has been held still, short of where it should be carried."""

    name = "stopped_short"
    description = "The gripper has stopped with its load short of the destination."
    threshold, usual = 2.0, 1.2
    spread = 0.5
    follows_task = True

    def score(self, now: Moment) -> Reading | Lacks:
        if now.task.doubt is None:
            return Lacks(now.task.lacks or _SIGHT)
        return Reading(*now.task.parked)


class WrongTarget(Signal):
    name = "wrong_target"
    description = "The gripper went for something other than what was asked."
    threshold, usual = 4.0, 3.0
    follows_task = True

    def score(self, now: Moment) -> Reading | Lacks:
        if now.task.doubt is None:
            return Lacks(now.task.lacks or _SIGHT)
        return Reading(now.task.doubt, now.task.arm)
