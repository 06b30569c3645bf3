"""Turns delta tool actions into joint servo targets, within limits."""

from __future__ import annotations

import mink
import mujoco
import numpy as np

from roboretry_core.arrays import Floats
from sim_bridge.scene import ARM_XML, BASES_Y_M, ArmParts

JOINTS = 7
FINGER_TRAVEL_M = 0.04
MAX_STEP_M, MAX_STEP_RAD = 0.07, 0.3
WORKSPACE_M = np.array([[0.25, -0.4, -0.07], [0.72, 0.4, 0.5]])
MAX_LEAD_M = 0.012
"""The servo target stays this near the tool at each step's start, which bounds contact forces."""
DOWN = mink.SO3.from_x_radians(np.pi)
_POSTURE = np.array([0, -0.2, 0, -2.2, 0, 2.0, np.pi / 4, FINGER_TRAVEL_M, FINGER_TRAVEL_M])


class Controller:
    """One arm's. It solves on a model of that arm alone."""

    def __init__(self, name: str, period_s: float) -> None:
        model = mujoco.MjModel.from_xml_string(ARM_XML.read_text(encoding="utf-8"))
        self._base, self._period_s = np.array([0, BASES_Y_M[name], 0]), period_s
        self._arm = mink.Configuration(model)
        self._reach = mink.FrameTask("tool", "site", position_cost=1, orientation_cost=0.5)
        self._posture = mink.PostureTask(model, cost=2e-3)
        self._posture.set_target(_POSTURE)
        self._limits = [mink.ConfigurationLimit(model)]
        # Leading the ramp by kv / kp cancels the drag of the servos' damping.
        bias = model.actuator_biasprm[:JOINTS]
        self._lead = bias[:, 2] / bias[:, 1] / period_s

    def place(self, data: mujoco.MjData, parts: ArmParts) -> None:
        """Put the arm at rest at its start, with the open tool pointing down."""
        self._arm.update(_POSTURE)
        self._parts, self._position, self._rotation = parts, parts.start, DOWN
        data.qpos[parts.positions] = data.ctrl[parts.actuators] = self._solve(iterations=5)

    def aim(self, data: mujoco.MjData, action: Floats) -> Floats:
        """Plan the next period. Returns the action after limits."""
        tool = data.site_xpos[self._parts.tool]
        origin = tool + _capped(self._position - tool, MAX_LEAD_M)
        self._position = np.clip(origin + _capped(action[:3], MAX_STEP_M), *WORKSPACE_M)
        turn, gripper = _capped(action[3:6], MAX_STEP_RAD), np.clip(action[6], 0, 1)
        self._rotation = mink.SO3.exp(turn) @ self._rotation
        self._before = self._arm.q[:JOINTS]
        self._change = self._solve(iterations=2)[:JOINTS] - self._before
        data.ctrl[self._parts.actuators][JOINTS:] = FINGER_TRAVEL_M * gripper
        return np.concatenate([self._position - origin, turn, [gripper]])

    def ramp(self, data: mujoco.MjData, share: float) -> None:
        """Set the servos for this share of the period."""
        targets = self._before + self._change * (share + self._lead)
        data.ctrl[self._parts.actuators][:JOINTS] = targets

    def _solve(self, iterations: int) -> Floats:
        goal = mink.SE3.from_rotation_and_translation(self._rotation, self._position - self._base)
        self._reach.set_target(goal)
        for _ in range(iterations):
            velocity = mink.solve_ik(
                self._arm, [self._reach, self._posture], 1.0, "daqp", limits=self._limits
            )
            self._arm.integrate_inplace(velocity, 1.0)
        return np.array(self._arm.q)


def _capped(vector: Floats, length: float) -> Floats:
    return vector * (length / max(float(np.linalg.norm(vector)), length))
