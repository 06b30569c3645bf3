"""What the user picks from an observation, checked and turned into our own types."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from roboretry_core.arrays import Floats, Image
from roboretry_core.config import validate
from roboretry_core.errors import InputError
from roboretry_core.geometry import Pose
from roboretry_core.profile import Profile
from roboretry_core.sensing import ArmState, Frame, Snapshot

_DOWN = (1.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Arm:
    position: ArrayLike
    """Of the tool: x, y, z (m) in the base frame, whose z is up."""
    gripper: float
    """Measured, from 0 (closed on nothing) to 1 (open)."""
    quaternion: ArrayLike = _DOWN
    """Of the tool: x, y, z, w. By default it points down."""


@dataclass(frozen=True, eq=False)
class Sensors:
    images: Mapping[str, Image]
    """RGB, uint8, [height, width, 3]. The first is the main view."""
    arms: Mapping[str, Arm]


def profile_of(sensors: Sensors) -> Profile:
    if not sensors.images or not sensors.arms:
        raise InputError("sense must give at least one image and one arm")
    arms = {
        name: {
            "gripper": {"joint": _finger(name), "closed": 0, "open": 1},
            "tool_frame": f"{name}_tool",
        }
        for name in sensors.arms
    }
    cameras = {name: {"topic": f"/{name}"} for name in sensors.images}
    return validate(Profile, {"name": "gym", "arms": arms, "cameras": cameras}, "the environment")


def snapshot_of(sensors: Sensors, profile: Profile, time_s: float) -> Snapshot:
    """A copy, since an environment may reuse its arrays."""
    if (set(sensors.images), set(sensors.arms)) != (set(profile.cameras), set(profile.arms)):
        raise InputError("sense must give the same images and arms at every step")
    arms = {name: _state(sensors.arms[name], name) for name in profile.arms}
    frames = {name: Frame(time_s, _rgb(sensors.images[name], name)) for name in profile.cameras}
    return Snapshot(time_s, frames, {_finger(name): it.gripper for name, it in arms.items()}, arms)


def _finger(arm: str) -> str:
    return f"{arm}_gripper"


def _state(arm: Arm, name: str) -> ArmState:
    (opening,) = _numbers(arm.gripper, 1, f"the gripper of {name}")
    if not -0.5 <= opening <= 1.5:
        raise InputError(f"the gripper of {name} runs from 0 to 1, and is at {opening:g}")
    quaternion = _numbers(arm.quaternion, 4, f"the quaternion of {name}")
    if not np.isclose(np.linalg.norm(quaternion), 1, atol=0.01):
        raise InputError(f"the quaternion of {name} must have length 1")
    position = _numbers(arm.position, 3, f"the position of {name}")
    return ArmState(Pose(position, quaternion), float(opening))


def _numbers(values: ArrayLike, count: int, what: str) -> Floats:
    numbers = np.array(values, float).ravel()
    if len(numbers) != count or not np.isfinite(numbers).all():
        raise InputError(f"{what} must be {count} finite number(s), not {values!r:.100}")
    return numbers


def _rgb(pixels: Image, name: str) -> Image:
    image = np.array(pixels)
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise InputError(
            f"the image {name} must be uint8 [height, width, 3], not {image.dtype} {image.shape}"
        )
    return image
