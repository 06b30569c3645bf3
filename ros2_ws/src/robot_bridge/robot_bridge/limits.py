"""How far and how fast one arm may go. Joints are radians, and the tool is in the base frame."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose
from roboretry_core.profile import Arm
from roboretry_core.profile.known_arms import known_arm

if TYPE_CHECKING:
    from roboretry_core.kinematics.inverse import Kinematics

_MARGIN_M = 0.002
"""Targets stay this far inside the workspace, since a line in joint space is a curve in it."""
FAR_RAD = 0.5
"""A joint or a target that is past a position limit by less is brought inside it. ALOHA's arms are
switched on 0.2 rad outside theirs. One that is further out is taken for a mistake."""
_NUDGE_RAD = 1e-4


class Limiter:
    def __init__(self, arm: Arm, kinematics: Kinematics | None) -> None:
        assert arm.limits is not None
        limits, self._names, self._kinematics = arm.limits, arm.joints, kinematics
        self.lower = kinematics.lower if kinematics else np.array(limits.lower_rad)
        self.upper = kinematics.upper if kinematics else np.array(limits.upper_rad)
        self._known = known_arm(arm)
        self._velocity, self.step = np.array(limits.velocity_rad_s), np.array(limits.step_rad)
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
        low = np.maximum(last - reach, np.minimum(last, measured - self.step))
        high = np.minimum(last + reach, np.maximum(last, measured + self.step))
        command = self._towards(last, target, low, high)
        if not (outside_m := self.tool_outside_m(command)):
            return command
        if outside_m <= (allowed_m := self.tool_outside_m(last)):
            return command
        command = self._towards(last, self._along_wall(command, last), low, high)
        return command if self.tool_outside_m(command) <= allowed_m else last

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

    def tool_outside_m(self, joints: Floats) -> float:
        return 0.0 if self._box is None else self.outside_m(self.tool_position(joints))

    def tool_position(self, joints: Floats) -> Floats:
        """In the workspace's frame, of an arm that has one."""
        if self._kinematics:
            return self._kinematics.forward(joints).position
        assert self._known is not None
        return self._known.tool_position(joints)

    def excess(self, joints: Floats) -> Floats:
        """How far each joint is past its position limits, or 0."""
        return np.asarray(np.maximum(self.lower - joints, joints - self.upper).clip(0))

    def beyond(self, joints: Floats, tolerance_rad: Floats | float) -> str:
        """In words, a joint that is further past its position limits. Empty if there is none."""
        excess = self.excess(joints) - tolerance_rad
        if excess[worst := int(excess.argmax())] <= 0:
            return ""
        return (
            f"{self._names[worst]} at {joints[worst]:.3g} rad, outside its limits of "
            f"{self.lower[worst]:.3g} to {self.upper[worst]:.3g}"
        )

    def _along_wall(self, joints: Floats, last: Floats) -> Floats:
        """Joints near these that put the tool just inside the workspace."""
        if self._kinematics:
            tool = self._kinematics.forward(joints)
            wanted = Pose(self.inside(tool.position), tool.quaternion)
            return self._kinematics.inverse(wanted, last).joints
        position = self.tool_position(joints)
        nudged = [self.tool_position(it) for it in joints + _NUDGE_RAD * np.eye(len(joints))]
        jacobian = (np.array(nudged) - position).T / _NUDGE_RAD
        return np.asarray(joints + np.linalg.pinv(jacobian) @ (self.inside(position) - position))

    def _towards(self, last: Floats, target: Floats, low: Floats, high: Floats) -> Floats:
        """All joints slow down together, so that a limit never bends the path."""
        change = np.clip(target, self.lower, self.upper) - last
        room = np.where(change > 0, high - last, last - low)
        bound = np.abs(change) > room
        share = np.min(room[bound] / np.abs(change[bound]), initial=1.0)
        return np.asarray(last + share * change)
