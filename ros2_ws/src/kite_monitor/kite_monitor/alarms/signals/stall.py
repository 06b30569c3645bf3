"""A robot that stands still with work left to do."""

from __future__ import annotations

from kite_monitor.alarms.signals.base import Lacks, Reading, Signal
from kite_monitor.tracking.moment import Moment
from kite_monitor.tracking.posture import Movement, appearance, has_body, posture
from roboretry_core.profile import Profile

_PATIENCE_S = 10.0
"""How much of one stillness may be put down to waiting for the policy."""


class StallTimer(Signal):
    """Seconds since anything moved, less those spent waiting for the policy."""

    name = "stall_timer"
    description = "The robot has stopped moving."
    threshold = 3.0
    spread = 0.5
    passes = in_seconds = True

    def __init__(self, profile: Profile, instruction: str) -> None:
        super().__init__(profile, instruction)
        self._movement = Movement()
        self._since_s = self._scored_s = self._waited_s = 0.0
        self._has_commands = False

    def score(self, now: Moment) -> Reading | Lacks | None:
        self._has_commands |= any(arm.commanded for arm in now.arms.values())
        if has_body(self.profile):
            state = posture(self.profile, now)
        elif now.looking:
            state = appearance(self.profile, now, 32, 24)
        else:
            return None
        # `now.waiting` misses an attempt's first second, and a robot that has only cameras.
        started = self._movement.has_moved or self._has_commands
        if self._movement.moves(state):
            self._since_s, self._waited_s = now.time_s, 0.0
        elif now.waiting or not started:
            self._waited_s += now.time_s - self._scored_s
        self._scored_s = now.time_s
        if state is None:
            return Lacks("joint states or pictures")
        return Reading(now.time_s - self._since_s - min(self._waited_s, _PATIENCE_S))


class Stall(StallTimer):
    """The timer, which stops once the task is seen to be done."""

    name = "stall"
    usual = 2.2
    until_done = True
