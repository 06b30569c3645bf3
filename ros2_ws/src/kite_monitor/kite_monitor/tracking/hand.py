"""The one reading of a hand, from its opening and, if there are any, its commands.

Openings are shares of the gripper's range. diagnosis/README.md gives the rules in words.
"""

from __future__ import annotations

from collections import deque
from enum import Enum
from typing import NamedTuple

from roboretry_core.profile import EMPTY_BELOW, Gripper

MOVING = 0.015
"""Fingers that travel further in one moment are moving."""
STROKE = 0.06
"""The least travel that counts as closing, or as opening on command."""
PARTLY_CLOSED = 0.85
"""A hand that begins narrower than this may already hold something."""
_RELEASE = 0.1
"""With no command to tell by, a smaller opening is a rebound, or the held thing turning."""
_MET, _THIN = 0.004, 0.015
"""Under the first the fingers have met, and over the second something is between them."""
_SETTLE, _SECURE = 2, 4
"""Moments for which the fingers must rest to be holding, and then hold to be able to drop."""
_KEPT = 0.75
"""Fingers that keep less of their opening over `_SECURE` moments are still closing."""
_NOISE_MARGIN = 3


class HandState(Enum):
    UNKNOWN = "unknown"
    """Nothing has told of this hand."""
    OPEN = "open"
    CLOSED = "closed"
    """Perhaps on something: its range or opening is unknown, or it stopped where it was told to."""
    PINCHED = "pinched"
    """It all but shut: on nothing, or on something as thin as cloth."""
    HOLDING = "holding"
    EMPTY = "empty"
    """It closed, and met nothing."""
    DROPPED = "dropped"
    """The fingers met after holding something."""


class Hold(NamedTuple):
    state: HandState = HandState.UNKNOWN
    since_s: float = 0.0
    """When the fingers began the stroke that led to it, on the clock of `Moment.time_s`.

    A state with the `since_s` of the one before is a better reading of the same stroke.
    """

    @property
    def closed(self) -> bool:
        """Whether the hand has closed, on something or not."""
        return self.state not in (HandState.UNKNOWN, HandState.OPEN)


class HandReader:
    """Is shown one hand at each moment, in order. With no `gripper`, it reads the commands."""

    def __init__(self, gripper: Gripper | None) -> None:
        self._measured = gripper is not None
        self._calibrated = gripper is not None and gripper.calibrated
        self._empty_below = gripper.empty_below if gripper else EMPTY_BELOW
        # A profile that sets its own bound knows its gripper, which leaves no room for doubt.
        self._exact = self._empty_below != EMPTY_BELOW
        self._met, self._thin = (self._empty_below,) * 2 if self._exact else (_MET, _THIN)
        self._fingers = _Fingers()
        self._hold, self._age = Hold(), 0
        self._width: float | None = None
        """Of what it holds, once the hold is secure."""
        self._carried = self._began_closed = False

    def read(
        self, time_s: float, opening: float | None, command: float | None, moved: bool
    ) -> Hold:
        """`moved` is whether the arm may have moved since the last moment."""
        if not self._measured:
            opening, command = command, None
        self._carried |= moved
        if opening is None:
            self._fingers.lose()
            return self._hold
        self._fingers.see(time_s, opening)
        self._age += 1
        hold = self._next(time_s, opening, command)
        if hold.state is not self._hold.state:
            self._began_closed = self._hold.state is HandState.UNKNOWN and opening < PARTLY_CLOSED
            self._hold, self._age, self._width, self._carried = hold, 0, None, False
            self._fingers.begin()
        return self._hold

    def _next(self, time_s: float, opening: float, command: float | None) -> Hold:
        state, fingers = self._hold.state, self._fingers
        if state is HandState.UNKNOWN:
            return Hold(HandState.CLOSED if opening < self._empty_below else HandState.OPEN, time_s)
        if state is not HandState.OPEN and self._lets_go(opening, command):
            return Hold(HandState.OPEN, fingers.opening_since_s or time_s)
        if state in (HandState.OPEN, HandState.CLOSED):
            state = self._closes(opening, command) or state
            return Hold(state, fingers.closing_since_s or time_s)
        if state in (HandState.HOLDING, HandState.PINCHED):
            return self._keeps(time_s, opening, command)
        return self._hold

    def _squeezes(self, opening: float, command: float) -> bool:
        """Whether the fingers are wider than they are told to be."""
        return command < opening - STROKE or command < min(self._empty_below, opening / 2)

    def _lets_go(self, opening: float, command: float | None) -> bool:
        """A thing that turns between the fingers parts them against their command."""
        narrowest = self._fingers.narrowest
        room = max((1 - narrowest) / 2, 2 * MOVING)
        if command is None:
            return opening > narrowest + min(_RELEASE, room)
        return opening > narrowest + min(STROKE, room) and not self._squeezes(opening, command)

    def _closes(self, opening: float, command: float | None) -> HandState | None:
        fingers = self._fingers
        travel, rests = fingers.widest - opening, fingers.stopped
        if fingers.widest < self._empty_below:
            return None
        if fingers.turned_back and (command is None or command < fingers.widest - STROKE):
            return HandState.CLOSED
        if not self._calibrated:
            closed = travel > STROKE and (rests or opening < self._empty_below)
            return HandState.CLOSED if closed else None
        if opening < self._met:
            return HandState.EMPTY
        if not rests:
            return None
        if command is None:
            return self._on_something(opening) if travel > STROKE else None
        if not self._squeezes(opening, command):
            # Fingers that are narrower than their command were pushed together from outside.
            obeys = travel > STROKE and command < opening + STROKE
            return HandState.CLOSED if obeys else None
        # Fingers that have not stirred may only be slow to obey. A wide thing lets them stir.
        stirred = travel > (MOVING if command < self._empty_below else STROKE)
        was_closed = self._began_closed or self._hold.state is HandState.CLOSED
        return self._on_something(opening) if stirred or was_closed else None

    def _on_something(self, opening: float) -> HandState:
        return HandState.HOLDING if opening >= self._thin else HandState.PINCHED

    def _keeps(self, time_s: float, opening: float, command: float | None) -> Hold:
        fingers = self._fingers
        if self._width is None:
            if opening < self._met:
                return self._hold._replace(state=HandState.EMPTY)
            if opening < self._thin and self._hold.state is HandState.HOLDING:
                return self._hold._replace(state=HandState.PINCHED)
            if self._age >= _SECURE and opening > _KEPT * fingers.lately[0]:
                self._width = sum(fingers.lately) / len(fingers.lately)
            return self._hold
        lost_below = self._empty_below if self._exact else min(self._empty_below, self._width / 2)
        if opening >= lost_below or self._width - opening < _NOISE_MARGIN * fingers.noise:
            return self._hold
        # Fingers that meet while the arm has not stirred may have been closing in stages.
        state = HandState.DROPPED if self._carried or command is not None else HandState.EMPTY
        return Hold(state, (fingers.resting < _SETTLE and fingers.closing_since_s) or time_s)


class _Fingers:
    """How the opening has gone, lately and since the hand's state began."""

    def __init__(self) -> None:
        self.lately: deque[float] = deque(maxlen=_SECURE + 1)
        self.resting = 0
        """For how many moments."""
        self.noise = 0.0
        """How much the steps of fingers at rest differ from one moment to the next."""
        self.widest = self.narrowest = self._step = self._fastest = 0.0
        self.closing_since_s: float | None = None
        self.opening_since_s: float | None = None

    @property
    def stopped(self) -> bool:
        """A slow gripper has stopped only once it is much slower than it was."""
        if self.resting < _SETTLE or len(self.lately) <= _SETTLE:
            return False
        speed = (self.lately[-1 - _SETTLE] - self.lately[-1]) / _SETTLE
        return speed <= self._fastest / 3

    @property
    def turned_back(self) -> bool:
        """Whether a closing has just become an opening, with no rest between."""
        closed = self.closing_since_s is not None and self._step > _RELEASE
        return closed and self.widest - self.lately[-2] > _RELEASE

    def begin(self) -> None:
        """At a new state. An opening that is under way goes on into it."""
        self.widest = self.narrowest = self.lately[-1]
        if self._step > _RELEASE:
            self.narrowest -= self._step
        else:
            self.opening_since_s = None
        self.closing_since_s = None
        self._fastest = 0.0

    def lose(self) -> None:
        self.lately.clear()
        self.resting = 0

    def see(self, time_s: float, opening: float) -> None:
        step = opening - self.lately[-1] if self.lately else 0.0
        self.lately.append(opening)
        self.widest, self.narrowest = max(self.widest, opening), min(self.narrowest, opening)
        if step < -MOVING and (self.closing_since_s is None or self.resting >= _SETTLE):
            self.closing_since_s = time_s
        if step > max(MOVING, 2 * self._step):  # What it holds may have been prising it open.
            self.opening_since_s = time_s
        self.resting = self.resting + 1 if abs(step) < MOVING else 0
        if self.resting > _SETTLE + 1:
            self.noise += (abs(step - self._step) - self.noise) / min(self.resting, 10)
        self._step, self._fastest = step, max(self._fastest, -step)
