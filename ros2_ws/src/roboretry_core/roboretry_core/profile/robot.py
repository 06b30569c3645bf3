"""A whole profile, and how one is found and read."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path
from typing import Final, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from roboretry_core.arrays import Floats
from roboretry_core.config import DEFAULTS, Section, read_yaml, validate, write_yaml
from roboretry_core.errors import unknown
from roboretry_core.profile.arms import Arm
from roboretry_core.profile.placement import Mount
from roboretry_core.sensing import ACTION_WIDTH, STATE_WIDTH

SIM_PROFILE = "sim_arm"
SIM_PROFILES = (SIM_PROFILE, "sim_dual")
"""The simulator's robots, whose grippers and objects the embedded detector knows."""

TOOL_DELTA: Final = "tool_delta"
"""The action space that `ACTION_WIDTH` and `STATE_WIDTH` describe."""
JOINT_POSITION: Final = "joint_position"
"""Per arm, in actions and states alike: its joints in order (rad), then its gripper (0 to 1)."""


class Camera(Section):
    topic: str = ""
    """Only a bag or a ROS graph needs one."""
    depth_topic: str | None = None
    info_topic: str | None = None
    mount: Mount | None = None
    """Takes the place of what /tf says about the images' frame."""


class Profile(Section):
    name: str
    draft: bool = False
    """True until a person has checked what `doctor` guessed. A draft drives nothing."""
    description: str = ""
    """Morphology, grippers, sensors and workspace in a sentence or two, for a VLM."""
    base_frame: str = "base_link"
    action_space: Literal["tool_delta", "joint_position"] = TOOL_DELTA
    rate_hz: PositiveFloat = 10.0
    """Actions per second."""
    horizon: PositiveInt = 10
    """Actions per chunk."""
    embedded_detector: bool | None = None
    """Read it through `uses_embedded_detector`."""
    arms: dict[str, Arm] = Field(default_factory=dict)
    cameras: dict[str, Camera] = Field(default_factory=dict)
    """The first is the main view."""
    objects: tuple[str, ...] = ()
    """The /tf frames of objects, from a pose estimator or tags. See docs/assist.md."""

    @model_validator(mode="after")
    def _has_joints_to_act_on(self) -> Profile:
        for name, arm in self.arms.items():
            if self.action_space == JOINT_POSITION and not arm.joints:
                raise ValueError(f"arms.{name}.joints is needed for action_space {JOINT_POSITION}")
        return self

    @property
    def uses_embedded_detector(self) -> bool:
        """Whether the cameras show the simulator's grippers and objects."""
        if self.embedded_detector is None:
            return self.name in SIM_PROFILES
        return self.embedded_detector

    @property
    def has_driver(self) -> bool:
        """Whether it is meant to move a robot, and not only to watch one."""
        return any(arm.driver for arm in self.arms.values())

    @property
    def action_widths(self) -> dict[str, int]:
        """By arm, in the order of their values within an action."""
        joints = self.action_space == JOINT_POSITION
        return {
            name: len(arm.joints) + 1 if joints else ACTION_WIDTH for name, arm in self.arms.items()
        }

    @property
    def action_width(self) -> int:
        return sum(self.action_widths.values())

    @property
    def state_width(self) -> int:
        if self.action_space == JOINT_POSITION:
            return self.action_width
        return STATE_WIDTH * len(self.arms)

    @property
    def joint_labels(self) -> dict[tuple[str, str], str]:
        """What each of the arms' `sources` is called in a `Snapshot` or an `Episode`."""
        sources = dict.fromkeys(source for arm in self.arms.values() for source in arm.sources)
        uses = Counter(name for _, name in sources)
        return {
            (topic, name): name if uses[name] == 1 else qualified(topic, name)
            for topic, name in sources
        }

    def check_chunk(self, actions: Floats) -> None:
        """Raise ValueError unless these are actions of this robot, and no more than a chunk's."""
        most, width = self.horizon, self.action_width
        if actions.shape[1:] != (width,) or not 1 <= len(actions) <= most:
            raise ValueError(f"its shape is {actions.shape}, not 1 to {most} steps of {width}")
        if not np.isfinite(actions).all():
            raise ValueError("it holds NaN or infinity")

    def assumed_opening(self, arm: Arm) -> float | None:
        """Until its first action, of a gripper that is commanded but reports no position."""
        commanded = arm.driver is not None or self.action_space == JOINT_POSITION
        return arm.home_opening if commanded and arm.gripper is None else None

    def save(self, file: Path) -> None:
        """Write every key, as a file that `load_profile` takes."""
        write_yaml(file, self.model_dump(mode="json"))


def qualified(topic: str, joint: str) -> str:
    """For a joint whose name another topic has too: `follower_left/waist`."""
    return f"{topic.removesuffix('/joint_states').strip('/')}/{joint}"


def shipped_profiles() -> dict[str, Path]:
    return {path.stem: path for path in sorted((DEFAULTS / "robots").glob("*.yaml"))}


def load_profile(name_or_path: str | Path = SIM_PROFILE) -> Profile:
    """A shipped profile by name, or a YAML file."""
    shipped = shipped_profiles()
    file = shipped.get(str(name_or_path), Path(name_or_path))
    if not os.path.exists(file):  # noqa: PTH110 (pathlib's raises on a name that is too long)
        raise unknown("profile", name_or_path, [*shipped, "the path of a YAML file"])
    profile = validate(Profile, read_yaml(file), file.name)
    arms = {name: _anchored(arm, file.absolute().parent) for name, arm in profile.arms.items()}
    return profile.model_copy(update={"arms": arms})


def _anchored(arm: Arm, folder: Path) -> Arm:
    if arm.urdf is None or arm.urdf.file is None:
        return arm
    file = folder / os.path.expanduser(arm.urdf.file)  # noqa: PTH111 (pathlib's can raise)
    return arm.model_copy(update={"urdf": arm.urdf.model_copy(update={"file": file})})
