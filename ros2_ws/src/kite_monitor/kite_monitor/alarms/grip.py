"""What one gripper is doing, from its opening and, if there are any, its commands."""

from __future__ import annotations

from enum import Enum

from kite_monitor.alarms.moment import ArmMoment
from roboretry_core.profile import Gripper

_STROKE = 0.06
"""The least travel, as a share of the range, that counts as opening or closing."""
_MOVING = 0.015
_SETTLE, _SECURE = 2, 4
"""Moments for which the fingers must rest to be holding, and then hold to be able to drop."""


class Hold(Enum):
    OPEN = "open"
    HOLDING = "holding"
    EMPTY = "empty"
    """It closed, and met nothing."""
    DROPPED = "dropped"
    """The fingers met after holding something."""


class Grip:
    def __init__(self, gripper: Gripper) -> None:
        self._empty_below = gripper.empty_below
        self._command: float | None = None
        self._last: float | None = None
        self.state, self._extreme = Hold.OPEN, 0.0
        """With the widest opening since it opened, or the narrowest since it closed."""
        self._age = self._resting = 0

    def update(self, arm: ArmMoment) -> Hold:
        if arm.actions:
            self._command = float(arm.actions[-1][6])
        if (opening := arm.opening) is None:
            self._last, self._resting = None, 0
            self._enter(Hold.OPEN, 0.0)
            return self.state
        if self._last is None:
            self._last = self._extreme = opening
        self._resting = self._resting + 1 if abs(opening - self._last) < _MOVING else 0
        self._last, self._age = opening, self._age + 1
        shut = opening < self._empty_below
        if self.state is Hold.OPEN:
            self._extreme = max(self._extreme, opening)
            # Fingers that stop where they were told to have not been stopped by anything.
            squeezing = self._command is None or self._command < opening - _STROKE
            # Something nearly as wide as the gripper stops fingers that were told to shut.
            told_shut = self._command is not None and self._command < self._empty_below
            if opening < self._extreme - (_MOVING if told_shut else _STROKE):
                if shut:
                    self._enter(Hold.EMPTY, opening)
                elif self._resting >= _SETTLE and squeezing:
                    self._enter(Hold.HOLDING, opening)
        elif opening > self._extreme + _STROKE and not self._forced_open(opening):
            self._enter(Hold.OPEN, opening)
        elif self.state is Hold.HOLDING and shut:
            self._enter(Hold.DROPPED if self._age > _SECURE else Hold.EMPTY, opening)
        else:
            self._extreme = min(self._extreme, opening)
        return self.state

    def _forced_open(self, opening: float) -> bool:
        """An object that turns between the fingers parts them against their command."""
        return self._command is not None and self._command < opening - _STROKE

    def _enter(self, state: Hold, opening: float) -> None:
        self.state, self._extreme, self._age = state, opening, 0
