"""The slow move home, in a straight line of joint space."""

from __future__ import annotations

import math

import numpy as np

from roboretry_core.messages.standard import NS
from roboretry_core.profile import Profile
from sim_bridge.robot.config import HomeConfig
from sim_bridge.robot.gate import Gate

_GRIP = NS // 2
"""Time for a gripper to let go."""
_SETTLE = NS // 4
_PATIENCE = 3 * NS
_PROGRESS_RAD = 0.01


class Homing:
    """Times are nanoseconds on the sensors' clock. An arm that does not get there is a stop."""

    def __init__(self, profile: Profile, config: HomeConfig, gate: Gate) -> None:
        self._arms, self._config, self._gate = profile.arms, config, gate
        self._home = {name: np.array(arm.home_rad) for name, arm in profile.arms.items()}
        self._nearest_rad, self._released = math.inf, False
        self._resume = self._nearer_at = self._away_at = gate.joints.clock
        if config.release == "before":
            self._release()

    def step(self) -> bool:
        """Whether every arm has been measured at home. In a dry run none would ever be."""
        gate, now = self._gate, self._gate.joints.clock
        if gate.dry_run:
            return True
        if now < self._resume:
            gate.rest()
            return False
        if not gate.due or not self._approach(now) or not gate.watch():
            return False
        if not self._released:
            self._release()
            return False
        gate.arrive()
        return True

    def _approach(self, now: int) -> bool:
        """Whether the arms have settled there."""
        gate = self._gate
        gate.move(self._home, gate.allowance(), self._config.speed_rad_s)
        gaps = {name: np.abs(gate.joints.measured(name) - it) for name, it in self._home.items()}
        worst = max(gaps, key=lambda name: gaps[name].max())
        if gaps[worst].max() <= self._config.tolerance_rad:
            return now - self._away_at >= _SETTLE
        self._away_at = now
        if (total := sum(gap.max() for gap in gaps.values())) < self._nearest_rad - _PROGRESS_RAD:
            self._nearest_rad, self._nearer_at = total, now
        elif now - self._nearer_at > _PATIENCE:
            joint = self._arms[worst].joints[gaps[worst].argmax()]
            gate.stop(
                f"the {worst} arm gets no nearer home: {joint} is {gaps[worst].max():.2f} rad "
                "away. Is it blocked, or does its way leave the workspace?"
            )
        return False

    def _release(self) -> None:
        self._released, self._resume = True, self._gate.joints.clock + _GRIP
        for name, arm in self._arms.items():
            self._gate.grip(name, arm.home_opening)
