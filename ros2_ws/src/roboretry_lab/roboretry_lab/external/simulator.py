"""What the adapters of others' MuJoCo environments share: cameras, and the observation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import mujoco

from roboretry.gym import Arm, Sensors
from roboretry_core.arrays import Floats, Image

RATE_HZ = 20
"""Steps a second, as the monitor is told."""
_PIXELS = 160
_renderers: list[Any] = []
"""Freeing one after making another turns the other's pictures into noise, so all are kept."""


class Cameras(Mapping[str, Image]):
    """The present pictures, each rendered only when it is asked for."""

    def __init__(self, model: Any, data: Any, views: Mapping[str, Any]) -> None:
        model.vis.quality.offsamples = 0
        self._data, self._views = data, views
        self._renderer = mujoco.Renderer(model, _PIXELS, _PIXELS)
        _renderers.append(self._renderer)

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
