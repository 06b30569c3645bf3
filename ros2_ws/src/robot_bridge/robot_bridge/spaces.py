"""What one arm's share of an action means in joints, for each action space. No gripper in here."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from scipy.spatial.transform import Rotation

from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose
from roboretry_core.profile import JOINT_POSITION, Limits, Profile
from robot_bridge.limits import FAR_RAD, Limiter

if TYPE_CHECKING:
    from roboretry_core.kinematics.inverse import Kinematics

_FAR_M = 0.15
"""A target that is outside the workspace by less is brought inside it. One further out fails."""
_MISS_M, _MISS_RAD = 0.02, 0.15
"""By how much the kinematics may miss a target."""
_SEARCH_RAD = 0.8


class Unreachable(Exception):
    """Its text completes "the arm was sent ..."."""


class Goal(NamedTuple):
    joints: Floats
    share: float
    """Of the way to the aim, which is less than 1 if that is too far for one step."""


class Space(Protocol):
    def aims(self, actions: Floats, anchor: Floats) -> Floats:
        """Where each row leads, for an arm that was at the joints `anchor` when it was seen."""

    def goal(self, aim: Floats, start: Floats) -> Goal:
        """One step from `start` towards an aim. Raises `Unreachable`."""

    def executed(self, start: Floats, end: Floats) -> Floats:
        """The action that took the commands from `start` to `end`."""


def open_space(
    profile: Profile, name: str, limiter: Limiter, kinematics: Kinematics | None
) -> Space:
    if profile.action_space == JOINT_POSITION:
        return _JointPositions(limiter)
    limits = profile.arms[name].limits
    assert limits is not None
    assert kinematics is not None
    return _ToolDeltas(limiter, kinematics, limits)


class _JointPositions:
    def __init__(self, limiter: Limiter) -> None:
        self._limiter = limiter

    def aims(self, actions: Floats, anchor: Floats) -> Floats:
        return actions

    def goal(self, aim: Floats, start: Floats) -> Goal:
        if beyond := self._limiter.beyond(aim, FAR_RAD):
            raise Unreachable(f"to {beyond}")
        if self._limiter.tool_outside_m(aim):
            _check_workspace(self._limiter, self._limiter.tool_position(aim))
        return Goal(np.clip(aim, self._limiter.lower, self._limiter.upper), 1.0)

    def executed(self, start: Floats, end: Floats) -> Floats:
        return end


class _ToolDeltas:
    """Aims are poses, as `Pose.vector`, so what a limit cuts from one step is made up later."""

    def __init__(self, limiter: Limiter, kinematics: Kinematics, limits: Limits) -> None:
        self._limiter, self._kinematics = limiter, kinematics
        self._step_m, self._step_rad = limits.tool_step_m, limits.tool_step_rad

    def aims(self, actions: Floats, anchor: Floats) -> Floats:
        poses = [self._kinematics.forward(anchor)]
        for action in actions:
            poses.append(_moved(poses[-1], action[:3], action[3:]))
        return np.array([pose.vector for pose in poses[1:]])

    def goal(self, aim: Floats, start: Floats) -> Goal:
        _check_workspace(self._limiter, aim[:3])
        tool = self._kinematics.forward(start)
        way = _delta(tool, Pose(self._limiter.inside(aim[:3]), aim[3:]))
        steps = math.hypot(*way[:3]) / self._step_m, math.hypot(*way[3:]) / self._step_rad
        share = 1 / max(1.0, *steps)
        target = _moved(tool, share * way[:3], share * way[3:])
        found = self._kinematics.inverse(target, start, _SEARCH_RAD)
        miss_m, miss_rad = min(_MISS_M, self._step_m / 2), min(_MISS_RAD, self._step_rad / 2)
        if found.error_m > miss_m or found.error_rad > miss_rad:
            raise Unreachable(f"to a pose at {_place(target.position)} that its joints cannot take")
        return Goal(found.joints, share)

    def executed(self, start: Floats, end: Floats) -> Floats:
        return _delta(self._kinematics.forward(start), self._kinematics.forward(end))


def _check_workspace(limiter: Limiter, position: Floats) -> None:
    if limiter.outside_m(position) > _FAR_M:
        raise Unreachable(f"to {_place(position)}, well outside its workspace")


def _place(position: Floats) -> str:
    return f"({', '.join(f'{it:.2f}' for it in position)}) m"


def _moved(pose: Pose, shift: Floats, turn: Floats) -> Pose:
    return Pose(pose.position + shift, (Rotation.from_rotvec(turn) * pose.rotation).as_quat())


def _delta(start: Pose, end: Pose) -> Floats:
    """Translation, then the rotation vector of the shortest arc."""
    turn = (end.rotation * start.rotation.inv()).as_rotvec()
    return np.concatenate([end.position - start.position, turn])
