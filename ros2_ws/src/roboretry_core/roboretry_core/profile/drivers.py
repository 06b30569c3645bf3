"""An arm's `driver`: which program moves it, and where that program listens."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, model_validator

from roboretry_core.config import Section
from roboretry_core.errors import unknown
from roboretry_core.profile.values import Angle, Number, Positive, RosName


class VendorDriver(Section):
    """A maker's own program, which listens under one name."""

    kind: str
    namespace: RosName
    """Of the arm's command topics, such as /follower_left or /left/rm_driver."""


class Aloha2Driver(VendorDriver):
    gripper_closed_rad: Angle
    """The motor angle that is commanded. The arm's `gripper` is the finger that is read."""
    gripper_open_rad: Angle

    @model_validator(mode="after")
    def _has_travel(self) -> Aloha2Driver:
        if self.gripper_closed_rad == self.gripper_open_rad:
            raise ValueError("gripper_closed_rad and gripper_open_rad must differ")
        return self


class GripperAction(Section):
    """A ros2_control gripper controller. It takes positions of the arm's `gripper.joint`."""

    controller: RosName
    action: Literal["GripperCommand", "ParallelGripperCommand"] | None = None
    """By default, whichever the controller serves. Kilted has only the second."""
    max_effort: Positive | None = None
    """In the joint's own unit of force. A GripperCommand on an effort interface needs it."""
    closed: Number | None = None
    """What to command, if that is not the arm's `gripper.closed`."""
    open: Number | None = None


class ControllerDriver(Section):
    """ros2_control's trajectory controller, or its forward controller for positions."""

    kind: str
    controller: RosName
    gripper: GripperAction | None = None


KINDS: dict[str, type[Section]] = {
    "aloha2": Aloha2Driver,
    "realman": VendorDriver,
    "trajectory": ControllerDriver,
    "forward_position": ControllerDriver,
}
"""Each driver's keys. Its code is the file of the same name in `robot_bridge/drivers`."""


def _by_kind(values: Any) -> Any:
    """Unlike pydantic's own tagged union, this leaves a fault's key as the file spells it."""
    if isinstance(values, tuple(KINDS.values())):
        return values
    if not isinstance(values, dict) or "kind" not in values:
        raise ValueError(f"needs the key kind, one of: {', '.join(KINDS)}")
    if not isinstance(kind := values["kind"], str):
        raise ValueError(f"kind must be one of: {', '.join(KINDS)}")
    if kind not in KINDS:
        raise ValueError(unknown("kind", kind, KINDS))
    return KINDS[kind].model_validate(values)


DriverSettings = Annotated[
    Aloha2Driver | VendorDriver | ControllerDriver, BeforeValidator(_by_kind)
]
