"""A user's signal. It alarms at the same time in every attempt, however good the policy is."""

from kite_monitor.alarms import Reading, Signal


class EggTimer(Signal):
    name = "egg_timer"
    description = "Time is up."
    threshold = 1.45

    def score(self, now):
        return Reading(now.time_s)
