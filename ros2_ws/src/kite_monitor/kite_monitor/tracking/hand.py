"""The one reading of a hand, from its opening and, if there are any, its commands."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from roboretry_core.profile import Gripper

_STROKE = 0.06
"""The least travel, as a share of the range, that counts as opening or closing."""
_MOVING = 0.015
_SETTLE, _SECURE = 2, 4
"""Moments for which the fingers must rest to be holding, and then hold to be able to drop."""


class HandState(Enum):
    UNKNOWN = "unknown"
    """Nothing has told of this hand."""
    OPEN = "open"
    CLOSED = "closed"
    """It closed, and the sensors cannot tell whether on something."""
    HOLDING = "holding"
    EMPTY = "empty"
    """It closed, and met nothing."""
    DROPPED = "dropped"
    """The fingers met after holding something."""


class Hold(NamedTuple):
    state: HandState = HandState.UNKNOWN
    since_s: float = 0.0
    """When it began, on the clock of `Moment.time_s`."""

    @property
    def closed(self) -> bool:
        """Whether the hand has closed, on something or not."""
        return self.state not in (HandState.UNKNOWN, HandState.OPEN)


class HandReader:
    """Is shown one hand at each moment, in order."""

    def __init__(self, gripper: Gripper | None) -> None:
        self._gripper = gripper
        self._hold, self._extreme = Hold(), 0.0
        """With the widest opening since it opened, or the narrowest since it closed."""
        self._last: float | None = None
        self._age = self._resting = 0

    def read(self, time_s: float, opening: float | None, command: float | None) -> Hold:
        state = self._state(opening, command)
        if state is not self._hold.state:
            self._hold, self._extreme, self._age = Hold(state, time_s), opening or 0.0, 0
        return self._hold

    def _state(self, opening: float | None, command: float | None) -> HandState:
        state = self._hold.state
        if self._gripper is None:
            if command is None:
                return state
            return HandState.CLOSED if command < 0.5 else HandState.OPEN
        if opening is None:
            self._last, self._resting = None, 0
            return state
        last = opening if self._last is None else self._last
        self._resting = self._resting + 1 if abs(opening - last) < _MOVING else 0
        self._last, self._age = opening, self._age + 1
        empty_below, calibrated = self._gripper.empty_below, self._gripper.calibrated
        shut = opening < empty_below
        squeezing = command is not None and command < opening - _STROKE
        if state is HandState.UNKNOWN:
            return HandState.OPEN
        if state is HandState.OPEN:
            self._extreme = max(self._extreme, opening)
            # Something nearly as wide as the gripper stops fingers that were told to shut.
            told_shut = command is not None and command < empty_below
            if opening < self._extreme - (_MOVING if told_shut else _STROKE):
                if shut:
                    return HandState.EMPTY if calibrated else HandState.CLOSED
                if self._resting >= _SETTLE and (command is None or squeezing):
                    return HandState.HOLDING if calibrated else HandState.CLOSED
        elif opening > self._extreme + _STROKE and not squeezing:
            return HandState.OPEN
        elif state is HandState.HOLDING and shut:
            return HandState.DROPPED if self._age > _SECURE else HandState.EMPTY
        else:
            self._extreme = min(self._extreme, opening)
        return state
