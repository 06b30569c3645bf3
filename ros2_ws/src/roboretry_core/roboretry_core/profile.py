"""A robot's description: its arms, its cameras and the topics that carry them."""

from __future__ import annotations

from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from roboretry_core.config import DEFAULTS, Section, read_yaml, validate
from roboretry_core.errors import unknown

SIM_PROFILE = "sim_arm"
SIM_PROFILES = (SIM_PROFILE, "sim_dual")
"""The simulator's robots, whose grippers and objects the embedded detector knows."""
EMPTY_BELOW = 0.03


class Gripper(Section):
    joint: str
    closed: float
    """The joint's position when closed on nothing, in its own unit."""
    open: float
    empty_below: float = Field(default=EMPTY_BELOW, ge=-1, lt=1)
    """An opening under this share of the range holds nothing. Lower it for cloth or paper."""
    topic: str | None = None
    """Its JointState topic, if that is not the arm's."""
    calibrated: bool = True
    """False if `closed` and `open` are only the extremes seen in a recording."""

    @model_validator(mode="after")
    def _has_travel(self) -> Gripper:
        if self.open == self.closed:
            raise ValueError("open and closed must differ")
        return self

    def opening(self, position: float) -> float:
        """0 when closed, 1 when open."""
        return (position - self.closed) / (self.open - self.closed)


class Arm(Section):
    joint_topic: str = "/joint_states"
    joints: tuple[str, ...] = ()
    gripper: Gripper | None = None
    tool_frame: str | None = None
    """The /tf frame between the fingertips."""


class Camera(Section):
    topic: str
    depth_topic: str | None = None
    info_topic: str | None = None


class Profile(Section):
    name: str
    description: str = ""
    """Morphology, grippers, sensors and workspace in a sentence or two, for a VLM."""
    base_frame: str = "base_link"
    rate_hz: PositiveFloat = 10.0
    """Actions per second."""
    horizon: PositiveInt = 10
    """Actions per chunk."""
    arms: dict[str, Arm] = Field(default_factory=dict)
    cameras: dict[str, Camera] = Field(default_factory=dict)
    """The first is the main view."""


def load_profile(name_or_path: str | Path = SIM_PROFILE) -> Profile:
    """A shipped profile by name, or a YAML file."""
    shipped = {path.stem: path for path in sorted((DEFAULTS / "robots").glob("*.yaml"))}
    file = shipped.get(str(name_or_path), Path(name_or_path))
    if not file.exists():
        raise unknown("profile", name_or_path, [*shipped, "the path of a YAML file"])
    return validate(Profile, read_yaml(file), file.name)
