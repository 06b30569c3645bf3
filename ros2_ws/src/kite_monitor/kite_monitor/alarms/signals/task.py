"""Signals that read the task model."""

from __future__ import annotations

import numpy as np

from kite_monitor.alarms.signals.base import Lacks, Reading, Signal
from kite_monitor.tracking.moment import RATE_HZ, Moment

_ODD, _PLAINLY_ODD = 2.0, 4.0
"""Standard deviations. Between them, a moment counts in part."""


class Overdue(Signal):
    """When the task would be done if all went well from here, in seconds from its start."""

    name = "overdue"
    description = "Too much of the task is left to finish in the time that successes take."
    threshold = 1.0
    spread = 0.25
    needs_calibration = needs_model = of_time = True
    _spent_s = 0.0

    def score(self, now: Moment) -> Reading | Lacks:
        task = now.task
        if task.lacks:
            return Lacks(task.lacks)
        self._spent_s += task.unfinished / RATE_HZ
        return Reading(self._spent_s + task.unfinished * task.left_s)


class OffCourse(Signal):
    """Seconds spent unlike the successes. One wild moment counts for no more than an odd one."""

    name = "off_course"
    description = "The attempt has left the way that successes go."
    threshold = 1.5
    spread = 0.5
    needs_calibration = needs_model = of_time = in_seconds = True
    _spent_s = 0.0

    def score(self, now: Moment) -> Reading | Lacks:
        task = now.task
        if task.lacks:
            return Lacks(task.lacks)
        share = float(np.clip((task.oddness - _ODD) / (_PLAINLY_ODD - _ODD), 0, 1))
        self._spent_s += task.unfinished * share / RATE_HZ
        return Reading(self._spent_s)


class Unfinished(Signal):
    """How far from done the task stayed, once the time that successes were given is over."""

    name = "unfinished"
    description = "The time is up, and the task has not been done."
    threshold = 1.0
    spread = 0.12
    needs_calibration = needs_model = of_time = True

    def score(self, now: Moment) -> Reading | Lacks:
        return Lacks(now.task.lacks) if now.task.lacks else Reading(now.task.at_time_up)
