"""The slow move home, in a straight line of joint space."""

from __future__ import annotations

import math

import numpy as np

from roboretry_core.messages.standard import NS
from roboretry_core.profile import Profile
from robot_bridge.config import HomeConfig
from robot_bridge.drivers.wiring import wires
from robot_bridge.gate import Gate

_GRIP = NS // 2
"""Time for a gripper to let go."""
_SETTLE = NS // 4
_PATIENCE = 3 * NS
_PROGRESS_RAD = 0.01
_NEARLY_OPEN = 0.05


class Homing:
    """Times are nanoseconds on the sensors' clock. An arm that does not get there is a stop."""

    def __init__(self, profile: Profile, config: HomeConfig, gate: Gate) -> None:
        self._arms, self._config, self._gate = profile.arms, config, gate
        self._home = {name: np.array(arm.home_rad) for name, arm in profile.arms.items()}
        self._resume = self._away_at = gate.joints.clock
        self._nearest = dict.fromkeys(self._home, (math.inf, gate.joints.clock))
        """Each arm's least distance from home so far, and when it got there."""
        self._released = False
        self.arrived = False
        self.loaded: list[str] = []
        """The arms that may hold something. While there are any, all waits for `release`."""

    def step(self) -> bool:
        """Whether every arm has been measured at home. In a dry run none would ever be."""
        gate, now = self._gate, self._gate.joints.clock
        if gate.dry_run:
            return True
        opens = not self._released and (self.arrived or self._config.release == "before")
        if opens and not self.loaded:
            self.loaded = [name for name in self._arms if self._may_hold(name)]
            if not self.loaded:
                self.release()
        if opens or now < self._resume:
            gate.rest()
            return False
        if not self.arrived and gate.due and self._approach(now) and gate.watch():
            self.arrived = True
            gate.arrive()
        return self.arrived and self._released

    def release(self) -> None:
        """Open every gripper as far as it is at home."""
        self._released, self.loaded = True, []
        self._resume = self._gate.joints.clock + _GRIP
        for name, arm in self._arms.items():
            self._gate.grip(name, arm.home_opening)

    def _may_hold(self, name: str) -> bool:
        """No sensor tells cloth from nothing, so any gripper may that is not known to be open."""
        arm, gate = self._arms[name], self._gate
        known = [it for it in (gate.gripped.get(name), gate.joints.opening(name)) if it is not None]
        return "gripper" in wires(arm) and min(known, default=0) < arm.home_opening - _NEARLY_OPEN

    def _approach(self, now: int) -> bool:
        """Whether the arms have settled there."""
        gate = self._gate
        gate.move(self._home, gate.allowance(), self._config.speed_rad_s)
        for name, home in self._home.items():
            gaps = np.abs(gate.joints.measured(name) - home)
            if gaps.max() <= self._config.tolerance_rad:
                self._nearest[name] = gaps.max(), now
                continue
            self._away_at, (nearest_rad, since) = now, self._nearest[name]
            if gaps.max() < nearest_rad - _PROGRESS_RAD:
                self._nearest[name] = gaps.max(), now
            elif now - since > _PATIENCE:
                gate.stop(
                    f"the {name} arm gets no nearer home: {self._arms[name].joints[gaps.argmax()]} "
                    f"is {gaps.max():.2f} rad away. Is it blocked, or does its way leave the "
                    "workspace?"
                )
        return now - self._away_at >= _SETTLE
