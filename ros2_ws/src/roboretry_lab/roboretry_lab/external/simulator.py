"""What the adapters of others' MuJoCo environments share: cameras, observations and noise."""

from __future__ import annotations

import atexit
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from roboretry.gym import Arm, Sensors
from roboretry_core.arrays import Floats, Image

RATE_HZ = 20
"""Steps a second, as the monitor is told."""
_PIXELS, _NOISE = 160, 0.05


class Cameras(Mapping[str, Image]):
    """The present pictures, each rendered only when it is asked for."""

    def __init__(self, model: Any, data: Any, views: Mapping[str, Any]) -> None:
        model.vis.quality.offsamples = 0
        self._data, self._views = data, views
        self._renderer = mujoco.Renderer(model, _PIXELS, _PIXELS)
        # Freeing one after making another turns the other's pictures into noise.
        atexit.register(self._renderer.close)

    def __getitem__(self, name: str) -> Image:
        self._renderer.update_scene(self._data, self._views[name])
        for effect in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
            self._renderer.scene.flags[effect] = False
        picture: Image = self._renderer.render()
        return picture

    def __iter__(self) -> Iterator[str]:
        return iter(self._views)

    def __len__(self) -> int:
        return len(self._views)


@dataclass(frozen=True, eq=False)
class Observation:
    truth: Floats
    """The environment's own observation, with the objects' places. It is for the policy alone."""
    sensors: Sensors
    step: int


def sense(observation: Observation) -> Sensors:
    return observation.sensors


def observe(truth: Floats, cameras: Cameras, opening: float, step: int) -> Observation:
    """Both simulators' observations begin with the hand's position."""
    arm = Arm(position=truth[:3].copy(), gripper=min(max(opening, 0.0), 1.0))
    return Observation(truth, Sensors(cameras, {"arm": arm}), step)


class Noise:
    """On every action, anew in each attempt at a scene. A retry would otherwise be a repeat."""

    def __init__(self) -> None:
        self._attempts: dict[int, int] = {}
        self._rng = np.random.default_rng(0)

    def __call__(self, observation: Observation, action: Floats) -> Floats:
        if observation.step == 0:
            scene = int(np.abs(observation.truth[-6:]).sum() * 1e6)
            self._attempts[scene] = self._attempts.get(scene, 0) + 1
            self._rng = np.random.default_rng([scene, self._attempts[scene]])
        return np.asarray(action + self._rng.normal(0, _NOISE, action.shape))


def network(file: Path) -> list[tuple[Floats, Floats]]:
    """Three layers, as `w0`, `b0` and so on in an .npz file."""
    with np.load(file) as stored:
        return [(stored[f"w{at}"], stored[f"b{at}"]) for at in range(3)]


def run_network(layers: Sequence[tuple[Floats, Floats]], values: Floats) -> Floats:
    for weights, biases in layers[:-1]:
        values = np.maximum(values @ weights + biases, 0)
    return np.asarray(values @ layers[-1][0] + layers[-1][1])
