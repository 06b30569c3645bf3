"""Gymnasium-Robotics' Fetch, and the policies that others trained for it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import gymnasium_robotics
import mujoco
import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.failure import FailureSlot
from roboretry_lab.external.simulator import (
    Cameras,
    Noise,
    Observation,
    network,
    observe,
    run_network,
)

_FINGERS, _SPAN_M = slice(9, 11), 0.1


class Fetch:
    """An attempt succeeds if the object is at its goal at the last of 50 steps."""

    def __init__(self, name: str = "FetchPickAndPlace-v4") -> None:
        gymnasium.register_envs(gymnasium_robotics)
        self._env: Any = gymnasium.make(name)
        world: Any = self._env.unwrapped
        self._world = world
        fixed = mujoco.MjvCamera()
        fixed.lookat, fixed.distance = [1.3, 0.75, 0.55], 1.1
        fixed.azimuth, fixed.elevation = 150, -25
        views = {"fixed": fixed, "wrist": "gripper_camera_rgb"}
        self._cameras, self._step = Cameras(world.model, world.data, views), 0
        self.succeeded_at: int | None = None
        """The step since which the check has passed."""

    def reset(self, *, seed: int) -> tuple[Observation, dict[str, Any]]:
        seen, _ = self._env.reset(seed=seed)
        self._step, self.succeeded_at = 0, None
        # The environment moves its goal's marker only when it renders by itself.
        model, data = self._world.model, self._world.data
        marker = model.site("target0")
        marker.pos += seen["desired_goal"] - data.site("target0").xpos
        mujoco.mj_forward(model, data)
        return self._observe(seen), {}

    def step(self, action: Floats) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        seen, _, _, ended, info = self._env.step(np.clip(action, -1, 1))
        self._step += 1
        self.succeeded_at = (self.succeeded_at or self._step) if info["is_success"] else None
        verdict = {"success": self.succeeded_at is not None} if ended else {}
        return self._observe(seen), 0.0, False, ended, verdict

    def _observe(self, seen: dict[str, Floats]) -> Observation:
        truth = np.concatenate(
            [seen[it] for it in ("observation", "achieved_goal", "desired_goal")]
        )
        return observe(truth, self._cameras, float(truth[_FINGERS].sum() / _SPAN_M), self._step)


class Actor:
    """A HER policy's actor."""

    def __init__(self, file: Path) -> None:
        self._layers, self._noise = network(file), Noise()

    def __call__(self, observation: Observation, slots: Sequence[FailureSlot] = ()) -> Floats:
        return self._noise(observation, np.tanh(run_network(self._layers, observation.truth)))
