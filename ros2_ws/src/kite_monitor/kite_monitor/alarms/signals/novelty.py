"""Distance from known successes."""

from __future__ import annotations

from kite_monitor.alarms.signals.base import Features, Lacks, Signal
from kite_monitor.tracking.moment import Moment
from kite_monitor.tracking.posture import appearance, has_body, posture


class Novelty(Signal):
    name = "novelty"
    description = "No known success was like this at this time."
    threshold = 0.9
    until_done = of_time = True

    def score(self, now: Moment) -> Features | Lacks | None:
        if not now.looking:
            return None
        body = has_body(self.profile)
        vector = posture(self.profile, now) if body else appearance(self.profile, now, 6, 4)
        return Lacks("joint states or pictures") if vector is None else Features(vector)
