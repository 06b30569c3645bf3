"""Notices when the sensors' clock jumps, as when a bag loops or a simulator restarts."""

from __future__ import annotations

import math
from collections.abc import Hashable

_BACK_S = 0.5
_AHEAD_S = 60.0


class Clock:
    """A stream that leaps once has a wrong stamp. One that runs on from there starts a segment."""

    def __init__(self) -> None:
        self.segment = 0
        self.origin_s = 0.0
        self._newest_s = 0.0
        self._last: dict[Hashable, float] = {}
        self._leaps: dict[Hashable, float] = {}
        self._stragglers: dict[Hashable, float] = {}
        """Streams not yet heard on this segment's clock, each with its last stamp on the old."""

    def place(self, stream: Hashable, time_s: float) -> float | None:
        """Seconds into the segment, or None for a sample that is to be dropped."""
        if not math.isfinite(time_s):
            return None
        if stream in self._stragglers:
            old_s = self._stragglers[stream]
            if time_s >= old_s and abs(time_s - old_s) < abs(time_s - self._newest_s):
                return None
            del self._stragglers[stream]
        last_s = self._last.get(stream, -math.inf)
        if time_s < last_s - _BACK_S or time_s > self._newest_s + _AHEAD_S:
            leap_s, self._leaps[stream] = self._leaps.get(stream, math.inf), time_s
            if not 0 < time_s - leap_s < _AHEAD_S:
                return None
            self._stragglers = {key: at for key, at in self._last.items() if key != stream}
            self._last, self._leaps = {}, {}
            self.segment += 1
            self.origin_s = self._newest_s = time_s
        elif time_s < max(last_s, self.origin_s - 1e-6):
            return None
        self._leaps.pop(stream, None)
        self._last[stream], self._newest_s = time_s, max(self._newest_s, time_s)
        return time_s - self.origin_s
