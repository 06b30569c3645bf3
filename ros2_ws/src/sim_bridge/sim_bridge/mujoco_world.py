"""The embedded world: one or two arms at a table, with contact physics and rendered cameras."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.errors import RoboretryError
from roboretry_core.failure import Failure
from roboretry_core.geometry import Pose
from roboretry_core.interfaces import Briefing
from roboretry_core.profile import Profile
from roboretry_core.sensing import ACTION_WIDTH, ArmState, Footage, Frame, Snapshot
from sim_bridge.cameras import Cameras
from sim_bridge.config import SimConfig
from sim_bridge.controller import FINGER_TRAVEL_M, JOINTS, Controller
from sim_bridge.oracle import label_failure
from sim_bridge.scene import Scene, build_scene
from sim_bridge.tasks import get_task
from sim_bridge.tasks.base import Truth
from sim_bridge.truth import read_truth

_RAMP_SEGMENTS = 5
_XYZW = [1, 2, 3, 0]


class MujocoWorld:
    """A `World`. Make every call from one thread, which owns the OpenGL context.

    `scene`, `data`, `history` and `oracle` are simulator truth: they serve training labels, the
    success check and the sim oracle, and never the policy or the monitor.
    """

    def __init__(self, config: SimConfig, profile: Profile) -> None:
        self._config, self.profile = config, profile
        self._controllers = {name: Controller(name, 1 / profile.rate_hz) for name in profile.arms}
        self._cameras: Cameras | None = None

    @property
    def variation(self) -> str:
        return self.scene.layout.variation

    def reset(self, task: str, seed: int) -> Briefing:
        self.scene = build_scene(get_task(task), seed, self._config, self.profile)
        self.task = get_task(task)
        self.data = mujoco.MjData(self.scene.model)
        for name, controller in self._controllers.items():
            controller.place(self.data, self.scene.arms[name])
        self.history: list[Truth] = []
        self._configurations: list[Floats] = []
        self._record()
        steps = round(self.task.time_limit_s * self.profile.rate_hz)
        return Briefing(self.scene.layout.instruction, steps)

    def step(self, action: Floats) -> Floats:
        controllers, model = self._controllers.values(), self.scene.model
        width = ACTION_WIDTH * len(controllers)
        if np.shape(action) != (width,) or not np.isfinite(action).all():
            raise RoboretryError(f"an action must be {width} finite numbers")
        actions = np.asarray(action, float).reshape(-1, ACTION_WIDTH)
        executed = [arm.aim(self.data, own) for arm, own in zip(controllers, actions, strict=True)]
        ticks = round(1 / self.profile.rate_hz / model.opt.timestep / _RAMP_SEGMENTS)
        for segment in range(_RAMP_SEGMENTS):
            for controller in controllers:
                controller.ramp(self.data, (segment + 0.5) / _RAMP_SEGMENTS)
            mujoco.mj_step(model, self.data, ticks)
        self._record()
        return np.concatenate(executed)

    def succeeded(self) -> bool:
        return self.task.succeeded(self.history[-1])

    def sense(self, *, cameras: bool = True) -> Snapshot:
        """With `cameras` off nothing is rendered; `footage` can still show the instant later."""
        time_s = self.history[-1].time_s
        joints: dict[str, float] = {}
        arms = {}
        for name, arm in self.profile.arms.items():
            assert arm.gripper is not None
            parts = self.scene.arms[name]
            positions = self.data.qpos[parts.positions].tolist()
            width = min(max(sum(positions[JOINTS:]), 0.0), 2 * FINGER_TRAVEL_M)
            joints |= dict(zip(arm.joints, positions[:JOINTS], strict=True))
            joints[arm.gripper.joint] = width
            tool = Pose(self.data.site_xpos[parts.tool].copy(), self.data.xquat[parts.hand, _XYZW])
            arms[name] = ArmState(tool, arm.gripper.opening(width))
        views = self.profile.cameras if cameras else ()
        frames = {view: self._rig().capture(self.scene, self.data, view, time_s) for view in views}
        return Snapshot(time_s, frames, joints, arms)

    def footage(self, camera: str) -> Footage:
        """The attempt so far, rendered on demand to the same pixels that `sense` gives."""
        times = np.array([truth.time_s for truth in self.history])
        return _Replay(times, tuple(self._configurations), self.scene, self._rig(), camera)

    def oracle(self) -> Failure | None:
        """The sim oracle's label for the attempt so far; None if it succeeded."""
        if self.succeeded():
            return None
        return label_failure(self.task, self.scene.layout, self.history, self.profile.base_frame)

    def _record(self) -> None:
        mujoco.mj_forward(self.scene.model, self.data)
        time_s = len(self.history) / self.profile.rate_hz
        last = self.history[-1] if self.history else None
        self.history.append(read_truth(self.data, self.scene, time_s, last))
        self._configurations.append(self.data.qpos.copy())

    def _rig(self) -> Cameras:
        self._cameras = self._cameras or Cameras(self.scene.model)
        return self._cameras


@dataclass(frozen=True, eq=False)
class _Replay:
    times: Floats
    _configurations: Sequence[Floats]
    _scene: Scene
    _cameras: Cameras
    _name: str

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        data = mujoco.MjData(self._scene.model)
        for index in indices:
            data.qpos[:] = self._configurations[index]
            mujoco.mj_fwdPosition(self._scene.model, data)
            yield self._cameras.capture(self._scene, data, self._name, float(self.times[index]))
