"""Between a robot's observations and actions, and a server's keys, layouts and units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from roboretry_core.arrays import Floats, Image
from roboretry_core.interfaces import Observation
from roboretry_core.profile import JOINT_POSITION, TOOL_DELTA, Profile
from roboretry_policy.remote import messages
from roboretry_policy.remote.config import MappingConfig, Part
from roboretry_policy.remote.images import fit
from roboretry_policy.remote.messages import Description
from roboretry_policy.remote.wire import Tree


def by_arm(values: Floats, widths: Sequence[int]) -> list[Floats]:
    """Views of the last axis."""
    return np.split(values, np.cumsum(widths)[:-1], axis=-1)


def arm_states(state: Floats, profile: Profile) -> list[tuple[Floats, float]]:
    """Each arm's joints, or its tool's position and angles, and then its gripper's opening."""
    if profile.action_space == TOOL_DELTA:
        return [(each[:6], float(each[6])) for each in np.split(state, len(profile.arms))]
    widths = list(profile.action_widths.values())
    return [(each[:-1], float(each[-1])) for each in by_arm(state, widths)]


class Lossless:
    """Our own, which converts nothing."""

    binary_gripper = False

    def __init__(self, description: Description, profile: Profile) -> None:
        self._said, self._profile = description, profile
        self.steps = profile.horizon

    def misfits(self) -> list[str]:
        return []

    def query(self, observation: Observation) -> Tree:
        names = self._said.cameras or observation.images
        images = {name: observation.images[name] for name in names}
        return messages.query(replace(observation, images=images), self._said.image_size)

    def actions(self, chunk: Floats, state: Floats) -> Floats:
        return chunk


class Converting:
    """One of `remote.mappings`."""

    def __init__(self, config: MappingConfig, profile: Profile) -> None:
        self._config, self._profile = config, profile
        self.steps = min(config.steps, profile.horizon)
        self.binary_gripper = config.binary_gripper
        self._cameras = {
            view.key: next((name for name in view.cameras if name in profile.cameras), None)
            for view in config.images
        }

    def misfits(self) -> list[str]:
        """What the robot would need, each as a phrase."""
        config, profile = self._config, self._profile
        space = TOOL_DELTA if config.motion == TOOL_DELTA else JOINT_POSITION
        joints = {len(arm.joints) for arm in profile.arms.values()}
        needs = {
            f"action_space {space}": profile.action_space == space,
            f"{config.arms} arm(s)": len(profile.arms) == config.arms,
            f"{config.joints} joints in each arm": not config.joints or joints == {config.joints},
            f"rate_hz {config.rate_hz or 0:g}": config.rate_hz in (None, profile.rate_hz),
        }
        for view in config.images:
            found = view.optional or self._cameras[view.key] is not None
            needs[f"a camera named {' or '.join(view.cameras)}"] = found
        return [need for need, met in needs.items() if not met]

    def query(self, observation: Observation) -> Tree:
        config, arms = self._config, arm_states(observation.state, self._profile)
        images: Tree = {
            key: self._image(observation.images[camera])
            for key, camera in self._cameras.items()
            if camera
        }
        state = {
            reading.key: np.hstack([self._part(it, *arm) for arm in arms for it in reading.parts])
            for reading in config.state
        }
        placed = {config.images_under: images} if config.images_under else images
        return {"prompt": observation.instruction, **placed, **state}

    def actions(self, chunk: Floats, state: Floats) -> Floats:
        """In the profile's units, with grippers that are neither cut nor clipped yet."""
        config, travel, columns = self._config, self._config.gripper_action, []
        arms = zip(np.hsplit(chunk, config.arms), arm_states(state, self._profile), strict=True)
        for sent, (measured, _) in arms:
            limit = config.clip or np.inf
            motion = sent[:, :-1].clip(-limit, limit) * config.scale
            if config.motion == "joint_velocity":
                motion = measured + motion.cumsum(axis=0)
            columns += [motion, (sent[:, -1:] - travel.closed) / (travel.open - travel.closed)]
        return np.hstack(columns)

    def _image(self, image: Image) -> Image:
        flipped = {"none": image, "mirror": image[:, ::-1], "turn": image[::-1, ::-1]}
        square = fit(flipped[self._config.flip], self._config.image_size)
        return square.transpose(2, 0, 1) if self._config.layout == "chw" else square

    def _part(self, part: Part, measured: Floats, opening: float) -> Floats:
        travel = self._config.gripper_state
        gripper = travel.closed + opening * (travel.open - travel.closed)
        match part:
            case "joints":
                return measured
            case "position":
                return measured[:3] + self._config.origin_m
            case "euler":
                return measured[3:]
            case "axis_angle":
                return _axis_angle(measured[3:])
        return np.array({"gripper": [gripper], "fingers": [gripper, -gripper], "zero": [0.0]}[part])


def _axis_angle(euler: Floats) -> Floats:
    """With x never negative, as in LIBERO's data.

    A tool that points down is turned by about pi, where the shortest vector flips its sign.
    """
    vector: Floats = Rotation.from_euler("xyz", euler).as_rotvec()
    if vector[0] >= 0:
        return vector
    return vector * (1 - 2 * np.pi / float(np.linalg.norm(vector)))
