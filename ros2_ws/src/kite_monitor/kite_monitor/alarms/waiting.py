"""Tells when a robot stands still only because its policy has not answered."""

from __future__ import annotations

from kite_monitor.tracking.moment import Moment
from kite_monitor.tracking.posture import Movement, posture
from roboretry_core.profile import Profile

_IDLE_S = 1.0


class Waiting:
    """Is shown one attempt's moments in order.

    With no commands to see, only a robot that has yet to start is known to be waiting.
    """

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self.moments = 0
        """How many it has waited."""
        self._movement = Movement()
        self._active_s, self._has_commands = 0.0, False

    def see(self, now: Moment) -> bool:
        if any(arm.commanded for arm in now.arms.values()):
            self._active_s, self._has_commands = now.time_s, True
        if (state := posture(self._profile, now)) is None:
            return False
        if self._movement.moves(state) and self._movement.has_moved:
            self._active_s = now.time_s
        idle = now.time_s - self._active_s > _IDLE_S
        waits = idle and (self._has_commands or not self._movement.has_moved)
        self.moments += waits
        return waits
