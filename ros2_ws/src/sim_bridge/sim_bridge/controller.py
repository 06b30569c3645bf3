"""Turns delta tool actions into joint servo targets, within limits."""

from __future__ import annotations

import mink
import mujoco
import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.errors import RoboretryError
from roboretry_core.sensing import ACTION_WIDTH
from sim_bridge.scene import ARM_XML

JOINTS = 7
FINGER_TRAVEL_M = 0.04
MAX_STEP_M, MAX_STEP_RAD = 0.07, 0.3
WORKSPACE_M = np.array([[0.25, -0.4, -0.07], [0.72, 0.4, 0.5]])
MAX_LEAD_M = 0.012
"""The servo target stays this near the tool at each step's start, which bounds contact forces."""
DOWN = mink.SO3.from_x_radians(np.pi)
_POSTURE = np.array([0, -0.2, 0, -2.2, 0, 2.0, np.pi / 4, FINGER_TRAVEL_M, FINGER_TRAVEL_M])
_RAMP_SEGMENTS = 5


class Controller:
    """Solves on a model of the arm alone, whose joints come first in every scene."""

    def __init__(self, period_s: float) -> None:
        model = mujoco.MjModel.from_xml_string(ARM_XML.read_text(encoding="utf-8"))
        self._period_s = period_s
        self._arm = mink.Configuration(model)
        self._reach = mink.FrameTask("tool", "site", position_cost=1, orientation_cost=0.5)
        self._posture = mink.PostureTask(model, cost=2e-3)
        self._posture.set_target(_POSTURE)
        self._limits = [mink.ConfigurationLimit(model)]

    def place(self, data: mujoco.MjData, position: Floats) -> None:
        """Put the arm at rest with the open tool pointing down at a position."""
        self._arm.update(_POSTURE)
        self._position, self._rotation = position, DOWN
        data.qpos[: len(_POSTURE)] = data.ctrl[:] = self._solve(iterations=5)

    def drive(self, data: mujoco.MjData, action: Floats) -> Floats:
        """Advance the physics by one period. Returns the action after limits."""
        if np.shape(action) != (ACTION_WIDTH,) or not np.isfinite(action).all():
            raise RoboretryError(f"an action must be {ACTION_WIDTH} finite numbers")
        action = np.asarray(action, float)
        tool = data.site("tool").xpos
        origin = tool + _capped(self._position - tool, MAX_LEAD_M)
        self._position = np.clip(origin + _capped(action[:3], MAX_STEP_M), *WORKSPACE_M)
        turn, gripper = _capped(action[3:6], MAX_STEP_RAD), np.clip(action[6], 0, 1)
        self._rotation = mink.SO3.exp(turn) @ self._rotation

        before = self._arm.q[:JOINTS]
        change = self._solve(iterations=2)[:JOINTS] - before
        # Leading the ramp by kv / kp cancels the drag of the servos' damping.
        bias = data.model.actuator_biasprm[:JOINTS]
        lead = bias[:, 2] / bias[:, 1] / self._period_s
        data.ctrl[JOINTS:] = FINGER_TRAVEL_M * gripper
        ticks = round(self._period_s / data.model.opt.timestep / _RAMP_SEGMENTS)
        for segment in range(_RAMP_SEGMENTS):
            data.ctrl[:JOINTS] = before + change * ((segment + 0.5) / _RAMP_SEGMENTS + lead)
            mujoco.mj_step(data.model, data, ticks)
        return np.concatenate([self._position - origin, turn, [gripper]])

    def _solve(self, iterations: int) -> Floats:
        goal = mink.SE3.from_rotation_and_translation(self._rotation, self._position)
        self._reach.set_target(goal)
        for _ in range(iterations):
            velocity = mink.solve_ik(
                self._arm, [self._reach, self._posture], 1.0, "daqp", limits=self._limits
            )
            self._arm.integrate_inplace(velocity, 1.0)
        return np.array(self._arm.q)


def _capped(vector: Floats, length: float) -> Floats:
    return vector * (length / max(float(np.linalg.norm(vector)), length))
