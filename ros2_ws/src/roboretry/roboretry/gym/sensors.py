"""What the user picks from an observation, checked and turned into our own types."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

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
    """Measured, from 0 (closed on nothing) to 1 (open). In a target, it is the command."""
    quaternion: ArrayLike = _DOWN
    """Of the tool: x, y, z, w. By default it points down."""


@dataclass(frozen=True, eq=False)
class Sensors:
    images: Mapping[str, Image]
    """RGB, uint8, [height, width, 3]. The first is the main view."""
    arms: Mapping[str, Arm]
    objects: Mapping[str, ArrayLike] = field(default_factory=dict)
    """From a pose estimator or tags, of those that it sees: x, y, z (m) in the base frame, and
    then x, y, z, w if it knows how they are turned."""


def profile_of(sensors: Sensors, rate_hz: float) -> Profile:
    if not sensors.images or not sensors.arms:
        raise InputError("sense must give at least one image and one arm")
    arms = {
        name: {
            "gripper": {"joint": _finger(name), "closed": 0, "open": 1},
            "tool_frame": f"{name}_tool",
        }
        for name in sensors.arms
    }
    cameras = {name: {"topic": f"/camera{at}"} for at, name in enumerate(sensors.images)}
    values = {"name": "gym", "rate_hz": rate_hz, "arms": arms, "cameras": cameras}
    return validate(Profile, values, "the environment")


def snapshot_of(sensors: Sensors, profile: Profile, time_s: float) -> Snapshot:
    """With no frames. It is a copy, since an environment may reuse its arrays."""
    if (set(sensors.images), set(sensors.arms)) != (set(profile.cameras), set(profile.arms)):
        raise InputError("sense must give the same images and arms at every step")
    arms = {name: _state(sensors.arms[name], name) for name in profile.arms}
    fingers = {_finger(name): it.gripper for name, it in arms.items()}
    objects = {name: _pose(it, name) for name, it in sensors.objects.items()}
    return Snapshot(time_s, {}, fingers, arms, objects=objects)


def frames_of(sensors: Sensors, profile: Profile, time_s: float) -> dict[str, Frame]:
    return {name: Frame(time_s, _rgb(sensors.images[name], name)) for name in profile.cameras}


def _pose(values: ArrayLike, name: str) -> Pose:
    turned = np.size(values) != 3
    numbers = _numbers(values, 7 if turned else 3, f"the pose of {name}")
    return Pose(numbers[:3], _quaternion(numbers[3:] if turned else (0, 0, 0, 1), name))


def _quaternion(values: ArrayLike, name: str) -> Floats:
    quaternion = _numbers(values, 4, f"the quaternion of {name}")
    if not np.isclose(np.linalg.norm(quaternion), 1, atol=0.01):
        raise InputError(f"the quaternion of {name} must have length 1")
    return quaternion


def _finger(arm: str) -> str:
    return f"{arm}_gripper"


def _state(arm: Arm, name: str) -> ArmState:
    (opening,) = _numbers(arm.gripper, 1, f"the gripper of {name}")
    if not -0.5 <= opening <= 1.5:
        raise InputError(f"the gripper of {name} runs from 0 to 1, and is at {opening:g}")
    position = _numbers(arm.position, 3, f"the position of {name}")
    return ArmState(Pose(position, _quaternion(arm.quaternion, name)), float(opening))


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
