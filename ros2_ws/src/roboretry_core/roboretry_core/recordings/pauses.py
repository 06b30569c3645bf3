"""Tells a pause or a dropout within an attempt from the break between two. Nanoseconds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.messages.joints import SLACK_RAD, is_finger
from roboretry_core.messages.standard import NS
from roboretry_core.recordings.splitting import Span
from roboretry_core.recordings.types import RecordingsConfig
from roboretry_core.sensing import Episode, Series

_LONGEST_HOLD = 6
"""Times `idle_s`. A gripper that stays closed for longer has been left so."""
_GLANCE = NS // 2
_STROKE, _SHUT, _OPEN = 0.1, 0.01, 0.85
"""Of a gripper's range: the least that is a closing, what holds nothing, and what is wide open."""


class Pauses:
    """Of an unbroken run of the clock, whose episode is `whole` and begins at `origin`."""

    def __init__(self, whole: Episode, origin: int, config: RecordingsConfig) -> None:
        self._origin, self._config = origin, config
        self._joints = [it for name, it in whole.joints.items() if not is_finger(name)]
        self._grippers = [
            (arm.gripper, arm.gripper_calibrated) for arm in whole.arms.values() if arm.gripper
        ]

    def rejoined(self, spans: Sequence[Span]) -> list[Span]:
        """The spans, with those that are parts of one attempt made one."""
        joined = list(spans[:1])
        for span in spans[1:]:
            if self._goes_on(joined[-1], span):
                joined[-1] = joined[-1][0], span[1]
            else:
                joined.append(span)
        return joined

    def is_under_way(self, time: int) -> bool:
        """Whether the arm is away from where the recording found it, or may hold something."""
        gripping = (
            calibrated and _SHUT < self._at(opening, time) < _OPEN
            for opening, calibrated in self._grippers
        )
        return self._is_away(time) or any(gripping)

    def _goes_on(self, earlier: Span, later: Span) -> bool:
        stop, resume = earlier[1], later[0]
        break_s = (resume - stop) / NS
        holds = any(self._holds(opening, earlier, later) for opening, _ in self._grippers)
        if holds and break_s < _LONGEST_HOLD * self._config.idle_s:
            return True
        if break_s >= self._config.idle_s or not self._joints:
            return False
        if self._apart(stop, resume) < SLACK_RAD and not (
            self._moves(*earlier) and self._moves(*later)
        ):
            return True  # Stillness beside a dropout is no attempt of its own.
        busy = self._moves(stop - _GLANCE, stop) or self._moves(resume, resume + _GLANCE)
        return busy and self._is_away(resume)

    def _holds(self, opening: Series, earlier: Span, later: Span) -> bool:
        """Whether a gripper holds something from one span into the other.

        After a long pause, letting go is how the next attempt begins, so only a hold that is kept
        or lost counts.
        """
        before, after = self._during(opening, *earlier), self._during(opening, *later)
        if not (len(before) and len(after) and _SHUT < before[-1] < before.max() - _STROKE):
            return False
        opened, shut = after > before[-1] + _STROKE, after < before[-1] / 2
        if later[0] - earlier[1] < self._config.idle_s * NS / 2 or not opened.any():
            return not opened[0]
        return bool(shut[: opened.argmax()].any())

    def _is_away(self, time: int) -> bool:
        return self._apart(self._origin, time) >= SLACK_RAD

    def _apart(self, one: int, other: int) -> float:
        return max((abs(self._at(it, one) - self._at(it, other)) for it in self._joints), default=0)

    def _moves(self, start: int, end: int) -> bool:
        parts = (self._during(it, start, end) for it in self._joints)
        return any(len(it) and np.ptp(it) >= self._config.joint_motion for it in parts)

    def _at(self, series: Series, time: int) -> float:
        return float(series.at((time - self._origin) / NS))

    def _during(self, series: Series, start: int, end: int) -> Floats:
        first = series.times.searchsorted((start - self._origin) / NS)
        return series.values[first : series.times.searchsorted((end - self._origin) / NS, "right")]
