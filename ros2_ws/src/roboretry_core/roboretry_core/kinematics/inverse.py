"""One arm's forward and inverse kinematics, from its URDF. Poses are in the base frame."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError, needs_extra
from roboretry_core.geometry import Pose
from roboretry_core.kinematics.urdf import BASE, TOOL, arm_excerpt, read_urdf
from roboretry_core.profile import Arm, Placement, Profile, Urdf
from roboretry_core.text import one_line

# MuJoCo picks its OpenGL back end on import, and a rehearsal renders in the same process.
os.environ.setdefault("MUJOCO_GL", "osmesa")

with needs_extra("robot"):
    import mink
    import mujoco

REACHED_M, REACHED_RAD = 0.001, 0.01
_CONVERGED = 1e-6
_ITERATIONS = 25
_RAD_IN_M = 0.3
"""A radian of error counts as much as this many metres."""
_STEP_RAD = 0.2
"""For an arm with no limits."""


class Solution(NamedTuple):
    joints: Floats
    pose: Pose
    """Where those joints put the tool."""
    error_m: float
    error_rad: float

    @property
    def reached(self) -> bool:
        return self.error_m <= REACHED_M and self.error_rad <= REACHED_RAD


def open_kinematics(profile: Profile, name: str, text: str | None = None) -> Kinematics | None:
    """None if the arm has no `urdf`. `text` is what came on its `urdf.topic`, if it names one."""
    arm = profile.arms[name]
    if arm.urdf is None:
        return None
    try:
        source = read_urdf(arm.urdf.file) if arm.urdf.file else text
        if source is None:
            raise InputError(f"nothing was received on {arm.urdf.topic}")
        return Kinematics(source, arm, arm.urdf, profile.base_frame)
    except InputError as error:
        raise InputError(one_line(f"arms.{name}.urdf: {error}", 2000)) from error


class Kinematics:
    """Joints are radians, in the profile's order. Not thread-safe."""

    def __init__(self, source: str | bytes, arm: Arm, urdf: Urdf, base_frame: str) -> None:
        text = arm_excerpt(source, arm, urdf, base_frame)
        model = self._model = _compile(text, (urdf.tool_offset or Placement()).pose)
        self._ids = [model.joint(f"joint{index}").id for index in range(len(arm.joints))]
        self.urdf_limits: Floats = np.where(
            model.jnt_limited[self._ids], model.jnt_range[self._ids].T, [[-np.inf], [np.inf]]
        )
        """[2, joints]: lower and upper, as the URDF has them."""
        limits = arm.limits
        self.lower: Floats = np.maximum(self.urdf_limits[0], limits.lower_rad if limits else -1e6)
        self.upper: Floats = np.minimum(self.urdf_limits[1], limits.upper_rad if limits else 1e6)
        """Within both the URDF's limits and the profile's."""
        for joint in np.array(arm.joints)[self.lower >= self.upper]:
            raise InputError(f"its range for {joint} has nothing in common with limits")
        self._step = limits.step_rad if limits else _STEP_RAD
        model.jnt_limited[:] = True
        self._arm = mink.Configuration(model)
        self._task = mink.FrameTask(TOOL, "site", 1.0, _RAD_IN_M, lm_damping=1.0)
        self._root = (urdf.base or Placement()).pose @ self._pose(BASE, "body").inverse()
        if not np.isfinite(self.forward(np.zeros(len(arm.joints))).vector).all():
            raise InputError("a joint's origin or axis is not made of numbers")

    def forward(self, joints: Floats | Sequence[float]) -> Pose:
        """The tool."""
        self._arm.update(self._in_model(joints))
        return self._root @ self._pose(TOOL, "site")

    def inverse(
        self,
        target: Pose,
        start: Floats | Sequence[float],
        max_change_rad: Floats | Sequence[float] | float | None = None,
    ) -> Solution:
        """The joints that come nearest to a tool pose, each within `max_change_rad` of `start`.

        That is the arm's `step_rad` by default. They are within the limits too, or on the way back
        if `start` is further outside. A target that is not a pose leaves the arm where it is.
        """
        begin = np.array(start, float)
        if not (np.abs(target.vector).max() < 1e6 and np.linalg.norm(target.quaternion) > 1e-6):
            return Solution(begin, self.forward(begin), np.inf, np.inf)
        change = np.asarray(self._step if max_change_rad is None else max_change_rad)
        box = np.clip([self.lower, self.upper], begin - change, begin + change)
        self._model.jnt_range[self._ids] = box.T
        bounds = [mink.ConfigurationLimit(self._model, gain=1.0)]
        goal = self._root.inverse() @ target
        self._task.set_target(mink.SE3(np.append(np.roll(goal.quaternion, 1), goal.position)))
        best = self._tried(np.clip(begin, *box), target)
        for _ in range(_ITERATIONS):
            if _cost(best) < _CONVERGED:
                break
            try:
                velocity = mink.solve_ik(self._arm, [self._task], 1.0, "daqp", 1e-8, limits=bounds)
            except mink.NoSolutionFound:
                break
            tried = self._tried(np.clip((self._arm.q + velocity)[self._ids], *box), target)
            best = min(best, tried, key=_cost)
        return best

    def _tried(self, joints: Floats, target: Pose) -> Solution:
        pose = self.forward(joints)
        gap_m = float(np.linalg.norm(pose.position - target.position))
        gap_rad = float((pose.rotation.inv() * target.rotation).magnitude())
        return Solution(joints, pose, gap_m, gap_rad)

    def _in_model(self, joints: Floats | Sequence[float]) -> Floats:
        ordered = np.empty(len(self._ids))
        ordered[self._ids] = joints
        return ordered

    def _pose(self, name: str, kind: str) -> Pose:
        found = self._arm.get_transform_frame_to_world(name, kind).wxyz_xyz
        return Pose(np.array(found[4:]), np.roll(found[:4], -1))


def _cost(solution: Solution) -> float:
    return float(np.hypot(solution.error_m, _RAD_IN_M * solution.error_rad))


def _compile(urdf: str, offset: Pose) -> mujoco.MjModel:
    try:
        spec = mujoco.MjSpec.from_string(urdf)
        spec.compiler.fusestatic = False
        spec.body(TOOL).add_site(name=TOOL, pos=offset.position, quat=np.roll(offset.quaternion, 1))
        return spec.compile()
    except ValueError as error:
        raise InputError(f"MuJoCo cannot read it: {error}") from error
