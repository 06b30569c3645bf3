"""One arm of a profile: what it reports, how far and how fast it may go, and what moves it."""

from __future__ import annotations

from pathlib import Path

from pydantic import Field, ValidationInfo, field_validator, model_validator

from roboretry_core.config import Section
from roboretry_core.profile.drivers import DriverSettings
from roboretry_core.profile.placement import Placement
from roboretry_core.profile.values import (
    JointAngle,
    Point,
    RosName,
    Share,
    Speeds,
    Stride,
    Travel,
    Turn,
    Turns,
)

EMPTY_BELOW = 0.03


class Gripper(Travel):
    """How the opening is measured. A gripper that reports no position has none of this."""

    joint: str
    """The inherited `closed` is this joint's position when closed on nothing, in its own unit."""
    empty_below: float = Field(default=EMPTY_BELOW, ge=-1, lt=1)
    """An opening under this share of the range holds nothing. Lower it for cloth or paper."""
    topic: str | None = None
    """Its JointState topic, if that is not the arm's."""
    calibrated: bool = True
    """False if `closed` and `open` are only the extremes seen in a recording."""

    def opening(self, position: float) -> float:
        """0 when closed, 1 when open."""
        return (position - self.closed) / (self.open - self.closed)


class Workspace(Section):
    """The box that the tool stays in: in the base frame, or with no URDF in the arm's own."""

    lower_m: Point
    upper_m: Point

    @model_validator(mode="after")
    def _has_room(self) -> Workspace:
        for axis, lower, upper in zip("xyz", self.lower_m, self.upper_m, strict=True):
            if lower >= upper:
                raise ValueError(f"lower_m must be below upper_m, and is not in {axis}")
        return self


class Limits(Section):
    """Within an `Arm`, each tuple has one value for each joint."""

    lower_rad: tuple[JointAngle, ...]
    upper_rad: tuple[JointAngle, ...]
    velocity_rad_s: Speeds
    step_rad: Turns
    """How far a joint's target may be from its measured position."""
    tool_step_m: Stride = 0.05
    """The most that one `tool_delta` action may move the tool."""
    tool_step_rad: Turn = 0.3
    workspace: Workspace | None = None


class Urdf(Section):
    """Where an arm's kinematics come from. Two arms may name the same file or topic."""

    file: Path | None = None
    """`load_profile` makes it absolute, from the profile's own folder."""
    topic: RosName | None = None
    base: Placement | None = None
    """The URDF's root link in the base frame. Not needed if the base frame is one of its links."""
    tool_link: str | None = None
    """The link that carries the tool, if the arm's `tool_frame` is not itself a link."""
    tool_offset: Placement | None = None
    """The tool in `tool_link`."""

    @model_validator(mode="after")
    def _is_whole(self) -> Urdf:
        if (self.file is None) == (self.topic is None):
            raise ValueError("give either file or topic")
        if self.tool_offset and not self.tool_link:
            raise ValueError("tool_offset needs tool_link, the link that it is measured from")
        return self


class Arm(Section):
    joint_topic: str = "/joint_states"
    joints: tuple[str, ...] = ()
    gripper: Gripper | None = None
    tool_frame: str | None = None
    """The /tf frame between the fingertips."""
    urdf: Urdf | None = None
    limits: Limits | None = None
    home_rad: tuple[JointAngle, ...] | None = None
    home_opening: Share = 1.0
    """The gripper at home, from 0 (closed) to 1 (open)."""
    driver: DriverSettings | None = None

    @field_validator("limits")
    @classmethod
    def _limits_fit(cls, limits: Limits | None, info: ValidationInfo) -> Limits | None:
        if limits is None or "joints" not in info.data:
            return limits
        joints = info.data["joints"]
        for_all = {key: getattr(limits, key) for key in ("velocity_rad_s", "step_rad")}
        limits = limits.model_copy(
            update={key: it * len(joints) for key, it in for_all.items() if len(it) == 1}
        )
        for key in ("lower_rad", "upper_rad", *for_all):
            if (count := len(getattr(limits, key))) != len(joints):
                raise ValueError(f"{key} has {count} values, but joints names {len(joints)}")
        for joint, lower, upper in zip(joints, limits.lower_rad, limits.upper_rad, strict=True):
            if lower >= upper:
                raise ValueError(f"lower_rad must be below upper_rad, and is not for {joint!r}")
        return limits

    @field_validator("home_rad")
    @classmethod
    def _home_fits(
        cls, home: tuple[float, ...] | None, info: ValidationInfo
    ) -> tuple[float, ...] | None:
        if home is None or "joints" not in info.data:
            return home
        joints, limits = info.data["joints"], info.data.get("limits")
        if len(home) != len(joints):
            raise ValueError(f"has {len(home)} values, but joints names {len(joints)}")
        if limits is None:
            return home
        for index, angle in enumerate(home):
            lower, upper = limits.lower_rad[index], limits.upper_rad[index]
            if not lower <= angle <= upper:
                raise ValueError(
                    f"{joints[index]!r} at {angle:g} is outside its limits, "
                    f"lower_rad {lower:g} to upper_rad {upper:g}"
                )
        return home

    @property
    def sources(self) -> tuple[tuple[str, str], ...]:
        """The topic and name of each joint, and then of the gripper's if it is measured."""
        joints = tuple((self.joint_topic, name) for name in self.joints)
        if self.gripper is None:
            return joints
        return (*joints, (self.gripper.topic or self.joint_topic, self.gripper.joint))

    @property
    def broadcasts_tool(self) -> bool:
        """Whether `tool_frame` is no link of the URDF, so that the bridge must put it on /tf."""
        return bool(self.tool_frame and self.urdf and self.urdf.tool_link)
