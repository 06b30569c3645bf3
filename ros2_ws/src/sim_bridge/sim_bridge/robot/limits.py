"""How far and how fast one arm may go. Joints are radians, and the tool is in the base frame."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose
from roboretry_core.profile import Arm

if TYPE_CHECKING:
    from sim_bridge.kinematics import Kinematics

_MARGIN_M = 0.002
"""Targets stay this far inside the workspace, since a line in joint space is a curve in it."""
_BEYOND_RAD = 0.05
"""How far past a position limit a joint may rest, and still be brought back."""
_ASTRAY = 1.5
"""In step limits: a joint this far from its target was pushed, or is reported wrongly."""
_STRAINING = 0.9


class Limiter:
    def __init__(self, arm: Arm, kinematics: Kinematics | None) -> None:
        assert arm.limits is not None
        limits, self._names, self._kinematics = arm.limits, arm.joints, kinematics
        self.lower = kinematics.lower if kinematics else np.array(limits.lower_rad)
        self.upper = kinematics.upper if kinematics else np.array(limits.upper_rad)
        self._velocity, self._step = np.array(limits.velocity_rad_s), np.array(limits.step_rad)
        space = limits.workspace
        self._box = np.array([space.lower_m, space.upper_m]) if space else None

    def limit(
        self, last: Floats, target: Floats, measured: Floats, seconds: float, speed: float
    ) -> Floats:
        """The command that follows `last` after `seconds`, at no more than `speed` rad/s.

        It is within every limit. Where `last` is not, it is no further outside.
        """
        if np.shape(target) != last.shape or not np.isfinite(target).all():
            return last
        reach = np.minimum(self._velocity, speed) * seconds
        low = np.maximum(last - reach, np.minimum(last, measured - self._step))
        high = np.minimum(last + reach, np.maximum(last, measured + self._step))
        command = self._towards(last, target, low, high)
        if self._box is None:
            return command
        assert self._kinematics is not None
        tool = self._kinematics.forward(command)
        if not (outside_m := self.outside_m(tool.position)):
            return command
        allowed_m = self.outside_m(self._kinematics.forward(last).position)
        if outside_m <= allowed_m:
            return command
        along_wall = Pose(self.inside(tool.position), tool.quaternion)
        command = self._towards(last, self._kinematics.inverse(along_wall, last).joints, low, high)
        outside_m = self.outside_m(self._kinematics.forward(command).position)
        return command if outside_m <= allowed_m else last

    def share(self, change: Floats, seconds: float) -> float:
        """How much of a change of the joints fits in this time, up to 1."""
        return 1 / max(1.0, float((np.abs(change) / self._velocity).max()) / seconds)

    def inside(self, position: Floats) -> Floats:
        """The nearest place for the tool."""
        if self._box is None:
            return position
        return np.asarray(position.clip(self._box[0] + _MARGIN_M, self._box[1] - _MARGIN_M))

    def outside_m(self, position: Floats) -> float:
        return 0.0 if self._box is None else math.dist(position, position.clip(*self._box))

    def beyond(self, joints: Floats, tolerance_rad: float = _BEYOND_RAD) -> str:
        """In words, a joint that is well past its position limits. Empty if there is none."""
        excess = np.maximum(self.lower - joints, joints - self.upper)
        if excess[worst := int(excess.argmax())] <= tolerance_rad:
            return ""
        return (
            f"{self._names[worst]} at {joints[worst]:.3g} rad, outside its limits of "
            f"{self.lower[worst]:.3g} to {self.upper[worst]:.3g}"
        )

    def astray(self, last: Floats, measured: Floats) -> str:
        """In words, a joint that no command can have put where it is. Empty if there is none."""
        gaps = np.abs(last - measured)
        worst = int((gaps / self._step).argmax())
        if gaps[worst] <= _ASTRAY * self._step[worst]:
            return ""
        return f"{self._names[worst]} {gaps[worst]:.3g} rad from its target"

    def straining(self, last: Floats, measured: Floats) -> dict[str, float]:
        """Where each joint is whose target is as far ahead of it as a command may be."""
        behind = np.abs(last - measured) >= _STRAINING * self._step
        return {self._names[index]: measured[index] for index in np.flatnonzero(behind)}

    def _towards(self, last: Floats, target: Floats, low: Floats, high: Floats) -> Floats:
        """All joints slow down together, so that a limit never bends the path."""
        change = np.clip(target, self.lower, self.upper) - last
        room = np.where(change > 0, high - last, last - low)
        bound = np.abs(change) > room
        share = np.min(room[bound] / np.abs(change[bound]), initial=1.0)
        return np.asarray(last + share * change)
