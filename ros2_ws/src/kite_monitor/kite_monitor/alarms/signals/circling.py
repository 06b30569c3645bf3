"""A robot that moves about and gets nowhere."""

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


class NoProgress(Signal):
    """Seconds of moving about without getting anywhere new."""

    name = "no_progress"
    description = "The robot keeps moving, but is getting no further."
    threshold, usual = 5.0, 3.5
    spread = 0.5
    until_done = in_seconds = True

    def __init__(self, profile: Profile, instruction: str) -> None:
        super().__init__(profile, instruction)
        self._places: deque[Floats] = deque(maxlen=_PLACES)
        self._last: Floats | None = None
        self._circling_s = 0.0

    def score(self, now: Moment) -> Reading | Lacks | None:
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
