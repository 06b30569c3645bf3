"""The robot's own state at a moment, as the columns that a task is learned from."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kite_monitor.tracking import ArmMoment, HandState, Moment
from kite_monitor.tracking.streams import JOINTS, TOOLS, joints_by_arm
from roboretry_core.arrays import Floats
from roboretry_core.geometry import Pose
from roboretry_core.profile import Profile

POSITION, AXES, JOINT, OPENING, CLOSED, HOLDING = (
    *("position", "axes", "joint", "opening", "closed", "holding"),
)
CARRIED, JOINT_CARRIED, TURNED = "carried", "joint carried", "turned"
PRESSED, GAP = "pressed", "gap"
LEAST = {
    POSITION: 0.005,
    AXES: 0.1,
    JOINT: 0.015,
    CARRIED: 0.01,
    GAP: 0.01,
    JOINT_CARRIED: 0.03,
    TURNED: 0.1,
}
"""By kind, the least change that means anything, in metres or radians. Others run from 0 to 1."""
LEAST_SHARE = 0.1
_MAY_HOLD = HandState.HOLDING, HandState.CLOSED, HandState.PINCHED


class Column(NamedTuple):
    kind: str
    arm: str
    name: str
    """In words, for a person."""


class Body:
    """Is shown an attempt's moments in order. No column is a speed, so none tells the time."""

    def __init__(self, profile: Profile) -> None:
        labels = joints_by_arm(profile)
        self._joints = {name: labels[name][: len(it.joints)] for name, it in profile.arms.items()}
        self._posed = {name: _Grasps() for name, it in profile.arms.items() if it.tool_frame}
        self._carries = {name: _Carry() for name in profile.arms}
        columns: list[Column] = []
        for arm in profile.arms:
            if arm in self._posed:
                columns += [Column(POSITION, arm, f"tool's {it}") for it in ("x", "y", "height")]
                columns += [Column(AXES, arm, "tool's angle")] * 6
                columns += [Column(CARRIED, arm, it) for it in _Grasps.DISTANCES]
                columns += [Column(TURNED, arm, "turn while holding")]
                columns += [Column(CARRIED, arm, "distance from the first grasp")]
            else:
                columns += [Column(JOINT, arm, f"joint {it}") for it in self._joints[arm]]
                columns += [Column(JOINT_CARRIED, arm, "distance from the first grasp")]
            columns += [Column(OPENING, arm, "gripper's opening")]
            columns += [Column(CLOSED, arm, "gripper"), Column(HOLDING, arm, "hold")]
        self.columns = tuple(columns)

    def read(self, now: Moment) -> Floats | None:
        """None while a joint or a tool is silent."""
        if now.silent & {JOINTS, TOOLS}:
            return None
        values: list[float] = []
        for name, arm in now.arms.items():
            if name in self._posed:
                assert arm.tool is not None
                place = arm.tool.position
                values += [*place, *arm.tool.rotation.as_matrix()[:, 1:].ravel()]
                values += self._posed[name].amounts(arm, arm.tool)
            else:
                place = np.array([now.joints[it] for it in self._joints[name]])
                values += [*place]
            values += [self._carries[name].distance(arm, place)]
            # Some datasets have the gripper only among their actions.
            opening = next(it for it in (arm.opening, arm.command, 1.0) if it is not None)
            values += [opening, arm.hold.closed, arm.hold.state is HandState.HOLDING]
        return np.array(values, float)


class _Grasps:
    """What a tool has done with its hand closed. Unlike its place, that is alike in any scene."""

    DISTANCES = ("rise since closing", "travel since closing")

    def __init__(self) -> None:
        self._closed_at: Floats | None = None
        self._last: Pose | None = None
        self._turned_rad = 0.0

    def amounts(self, arm: ArmMoment, tool: Pose) -> list[float]:
        last, self._last = self._last, tool
        if not arm.hold.closed:
            self._closed_at = None
            return [0.0, 0.0, self._turned_rad]
        if self._closed_at is None:
            self._closed_at = tool.position
        if arm.hold.state in _MAY_HOLD:
            cosine = abs(float(tool.quaternion @ (last or tool).quaternion))
            self._turned_rad += 2 * float(np.arccos(min(cosine, 1.0)))
        moved = tool.position - self._closed_at
        return [float(moved[2]), float(np.hypot(*moved[:2])), self._turned_rad]


class _Carry:
    """How far a load has been taken. It stands after letting go, so the way home is no retreat."""

    def __init__(self) -> None:
        self._first: Floats | None = None
        self._distance = 0.0

    def distance(self, arm: ArmMoment, place: Floats) -> float:
        if arm.hold.state in _MAY_HOLD:
            self._first = place if self._first is None else self._first
            self._distance = float(np.linalg.norm(place - self._first))
        return self._distance
