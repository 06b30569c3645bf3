"""Whether one arm's joints can be believed, and whether the arm is where it was sent."""

from __future__ import annotations

import math

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.messages.standard import NS
from roboretry_core.profile import Arm
from robot_bridge.drivers import driver_class
from robot_bridge.joints import Joints
from robot_bridge.limits import FAR_RAD, Limiter

_FASTEST_RAD_S = 2 * math.pi
_NOISE_RAD = 0.003
_SLACK_RAD = 0.05
"""How far a joint may overshoot a limit, or be off its place, before that means something."""
_PROGRESS_RAD = 0.01
_GAINING_RAD = 0.02
_PATIENCE_S = 0.5
_ANSWERS_S = 0.3
"""How long an arm that has been idle may take to set off after its target."""
_ASTRAY, _STRAINING = 1.5, 0.9
"""Distances from the target, in step limits. No command puts a joint as far as the first."""


class Tracking:
    """Call `see` before any question. Joints are radians.

    Time is that of the arm's own stamps, so that joints which come late do not look blocked.
    """

    def __init__(self, name: str, arm: Arm, limiter: Limiter, joints: Joints) -> None:
        self._name, self._arm, self._limiter, self._joints = name, arm, limiter, joints
        self._moving, self._level_s = False, 0.0
        self.start()

    def start(self) -> None:
        """Take the arm as it is now, also outside its limits, from where it may only come in."""
        self.measured = self._believed = self._rested = self._joints.measured(self._name)
        self._stamp, self._rested_s = self._joints.stamp(self._name), self._now_s
        self._leap = ""
        self._excess = self._limiter.excess(self.measured)
        self.sent(None, moving=False)

    def sent(self, target: Floats | None, *, moving: bool) -> None:
        """What the driver was last given, if anything, and whether more is to follow."""
        if not (moving and self._moving):
            self._stuck: dict[int, tuple[float, float]] = {}
            """When each straining joint last got anywhere, and where that was."""
            self._least_lag, self._rested_s = math.inf, self._now_s
        self.target, self._moving, self._sent_s = target, moving, self._now_s
        self._parked: Floats | None = None

    def see(self) -> None:
        self.measured, stamp = self._joints.measured(self._name), self._joints.stamp(self._name)
        # Time makes no leap believable: the report has to come back to where the arm was.
        seconds = 0 if self._leap else abs(stamp - self._stamp) / NS
        changes = np.abs(self.measured - self._believed)
        over = changes - self._limiter.step - _FASTEST_RAD_S * seconds
        if over[worst := int(over.argmax())] > 0:
            self._leap = f"a leap of {changes[worst]:.3g} rad in {self._arm.joints[worst]}"
        else:
            self._leap, self._believed, self._stamp = "", self.measured, stamp
        if np.abs(self.measured - self._rested).max() > _NOISE_RAD:
            self._rested, self._rested_s = self.measured, self._now_s
            self._least_lag = math.inf

    def doubt(self) -> str:
        """In words, what the arm reports that cannot be true. Empty if there is nothing."""
        lost = self._arm.driver and driver_class(self._arm.driver).doubt(self.measured)
        return lost or self._limiter.beyond(self.measured, FAR_RAD) or self._leap

    def fault(self) -> str:
        """In words, or empty."""
        if found := self.doubt() or self._outwards():
            return f"the {self._name} arm reports {found}"
        if self.target is None:
            return ""
        lags = np.abs(self.target - self.measured)
        worst = int((lags / self._limiter.step).argmax())
        joint = f"the {self._name} arm's {self._arm.joints[worst]}"
        if lags[worst] > _ASTRAY * self._limiter.step[worst]:
            return f"{joint} is {lags[worst]:.3g} rad from its target"
        if self._moving and (self._blocked(lags) or self._frozen(float(lags.max()))):
            return f"{joint} does not follow. Is it blocked, stopped or switched off?"
        if not self._moving and self._shifted():
            return f"the {self._name} arm was moved while it was to stand still"
        return ""

    @property
    def rests_off_target(self) -> bool:
        """Whether it has come to rest where its motors would pull it away, now or once they can."""
        away = self.target is not None and np.abs(self.target - self.measured).max() > _SLACK_RAD
        return bool(away and self._resting)

    @property
    def _now_s(self) -> float:
        return self._joints.stamp(self._name) / NS

    @property
    def _resting(self) -> bool:
        return self._now_s - self._rested_s > _PATIENCE_S

    def _outwards(self) -> str:
        self._excess = np.minimum(self._excess, self._limiter.excess(self.measured))
        return self._limiter.beyond(self.measured, self._excess + _SLACK_RAD)

    def _blocked(self, lags: Floats) -> bool:
        """One joint gets nowhere, though its target is as far ahead as a command may be."""
        before, self._stuck, now_s = self._stuck, {}, self._now_s
        for index in np.flatnonzero(lags >= _STRAINING * self._limiter.step).tolist():
            since_s, then = before.get(index, here := (now_s, self.measured[index]))
            self._stuck[index] = here if abs(here[1] - then) > _PROGRESS_RAD else (since_s, then)
        return any(now_s - since_s > _PATIENCE_S for since_s, _ in self._stuck.values())

    def _frozen(self, lag: float) -> bool:
        """No joint stirs while the targets draw away, as under a hardware stop.

        A lag that stays the same is only a load, and an arm that presses on something gives a bit.
        """
        self._least_lag = min(self._least_lag, lag)
        if lag <= self._least_lag + _PROGRESS_RAD:
            self._level_s = self._now_s
        late = self._now_s - self._level_s > _ANSWERS_S
        return self._resting and late and lag > max(_SLACK_RAD, self._least_lag + _GAINING_RAD)

    def _shifted(self) -> bool:
        """From where it settled, since a loaded arm settles off its target."""
        if self._parked is None:
            if self._now_s - self._sent_s > _PATIENCE_S:
                self._parked = self.measured
            return False
        return bool(np.abs(self.measured - self._parked).max() > _SLACK_RAD)
