"""The rehearsal's physics: position-controlled arms in one of the simulator's scenes."""

from __future__ import annotations

from collections.abc import Sequence

import mujoco
import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.errors import InputError
from roboretry_core.geometry import Pose
from roboretry_core.interfaces import Briefing
from roboretry_core.profile import Arm, load_profile
from sim_bridge.config import SimConfig
from sim_bridge.controller import FINGER_TRAVEL_M
from sim_bridge.rehearsal.casting import Cast
from sim_bridge.rehearsal.rejections import Rejected
from sim_bridge.scene import ArmParts, build_scene
from sim_bridge.tasks.base import Truth
from sim_bridge.truth import read_truth

TICK_NS = 20_000_000
TICK_S = TICK_NS / 1e9
WIDTH_M = 2 * FINGER_TRAVEL_M
_TICKS_PER_CHECK = 5
_ROUNDING_RAD, _OVERSHOOT_RAD = 1e-4, 0.05
"""How far past its range a target may be: always, and beyond a joint that is already there."""

State = dict[str, tuple[float, float]]
"""Position and velocity, by joint."""


class Servo:
    """One arm's motors. They reach a target in one tick, if their torque allows."""

    def __init__(self, data: mujoco.MjData, parts: ArmParts, arm: Arm) -> None:
        assert arm.limits is not None
        self._data, self._parts, self.names = data, parts, arm.joints
        self._lower, self._upper = np.array([arm.limits.lower_rad, arm.limits.upper_rad])
        model, count = data.model, len(arm.joints)
        joints = model.actuator_trnid[parts.actuators, 0]
        self._speeds = model.jnt_dofadr[joints]
        model.jnt_limited[joints[:count]] = False  # The profile's range holds, not the stand-in's.
        # Leading the ramp by kv / kp cancels the drag of the servos' damping.
        bias = model.actuator_biasprm[parts.actuators][:count]
        self._lead = bias[:, 2] / bias[:, 1] / TICK_S
        self.rest_joints(arm.home_rad or ())
        self.rest_fingers(arm.home_opening)

    @property
    def positions(self) -> Floats:
        return np.array(self._data.qpos[self._parts.positions][:-2])

    @property
    def opening(self) -> float:
        """From 0 to 1, of `WIDTH_M`."""
        return min(max(float(self._data.qpos[self._parts.positions][-2:].sum()) / WIDTH_M, 0), 1)

    @property
    def opening_rate(self) -> float:
        return float(self._data.qvel[self._speeds[-2:]].sum()) / WIDTH_M

    @property
    def tool(self) -> Pose:
        data, parts = self._data, self._parts
        return Pose(data.site_xpos[parts.tool].copy(), np.roll(data.xquat[parts.hand], -1))

    def state(self, names: Sequence[str]) -> State:
        velocities = self._data.qvel[self._speeds[:-2]].tolist()
        return dict(zip(names, zip(self.positions.tolist(), velocities, strict=True), strict=True))

    def checked(self, positions: Sequence[float] | Floats) -> Floats:
        """Refuses what no motor could do. Real hardware might try, or fault."""
        wanted = np.array(positions, float)
        if not np.isfinite(wanted).all():
            raise Rejected("not_finite", "a joint target is NaN or infinite")
        outside = np.maximum(self._lower - self.positions, self.positions - self._upper)
        slack = np.where(outside > 0, outside + _OVERSHOOT_RAD, _ROUNDING_RAD)
        beyond = np.maximum(self._lower - wanted, wanted - self._upper) - slack
        if beyond.max() > 0:
            worst = int(beyond.argmax())
            raise Rejected("out_of_range", f"{self.names[worst]} cannot reach {wanted[worst]:.4g}")
        return wanted

    def grip(self, opening: float) -> None:
        self._data.ctrl[self._parts.actuators][-2:] = FINGER_TRAVEL_M * min(max(opening, 0), 1)

    def rest_joints(self, positions: Sequence[float]) -> None:
        """Put them there at once, before the first tick."""
        self._before = self.target = np.array(positions)
        self._data.qpos[self._parts.positions][:-2] = self.target
        self._data.ctrl[self._parts.actuators][:-2] = self.target

    def rest_fingers(self, opening: float) -> None:
        """Put them there at once, before the first tick."""
        self._data.qpos[self._parts.positions][-2:] = FINGER_TRAVEL_M * opening
        self.grip(opening)

    def halt(self) -> None:
        self._before = self.target = self.positions

    def ramp(self) -> None:
        """Set the motors for the next tick."""
        aim = self._before + (self.target - self._before) * (0.5 + self._lead)
        self._data.ctrl[self._parts.actuators][:-2] = aim
        self._before = self.target


class Rig:
    """The scene is the one that `roboretry sim` has for the same task and seed.

    `succeeded` is the only simulator truth that leaves it.
    """

    def __init__(self, cast: Cast, seed: int, config: SimConfig) -> None:
        self._task = cast.task
        others = {part.place: part.mjcf for part in cast.arms.values() if part.mjcf}
        self.scene = build_scene(cast.task, seed, config, load_profile(cast.task.profile), others)
        self.data = mujoco.MjData(self.scene.model)
        self.servos = {
            name: Servo(self.data, self.scene.arms[part.place], cast.profile.arms[name])
            for name, part in cast.arms.items()
        }
        steps = round(cast.task.time_limit_s * cast.profile.rate_hz)
        self.briefing = Briefing(self.scene.layout.instruction, steps)
        self.ticks = 0
        self.succeeded = False
        """Whether the task's check has passed at any time since the scene was restored."""
        self._truth: Truth | None = None
        self.restore()
        for name, servo in self.servos.items():
            if (depth := self.scene.table_z - servo.tool.position[2]) > 0:
                raise InputError(
                    f"arms.{name}.home_rad: it puts the tool of {cast.arms[name].played_by} "
                    f"{depth:.2f} m under the rehearsal's table, which is near the base frame's z=0"
                )

    def step(self) -> None:
        model = self.scene.model
        for servo in self.servos.values():
            servo.ramp()
        mujoco.mj_step(model, self.data, round(TICK_S / model.opt.timestep))
        self.ticks += 1
        if self.ticks % _TICKS_PER_CHECK:
            mujoco.mj_kinematics(model, self.data)
            return
        mujoco.mj_forward(model, self.data)
        self._truth = read_truth(self.data, self.scene, self.ticks * TICK_S, self._truth)
        self.succeeded = self.succeeded or self._task.succeeded(self._truth)

    def restore(self) -> None:
        """Put every object back, as a person would. The arms stay where they are."""
        model, data = self.scene.model, self.data
        positions = model.qpos0.copy()
        for arm in self.scene.arms.values():
            positions[arm.positions] = data.qpos[arm.positions]
        moved_by_hand = np.ones(model.nv, bool)
        moved_by_hand[model.jnt_dofadr[model.actuator_trnid[:, 0]]] = False
        data.qpos[:], data.qvel[moved_by_hand] = positions, 0
        mujoco.mj_forward(model, data)
        self._truth = read_truth(data, self.scene, self.ticks * TICK_S, None)
        self.succeeded = False
