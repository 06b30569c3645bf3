"""An arm's `driver`: which program moves it, and where that program listens."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, model_validator

from roboretry_core.config import Section
from roboretry_core.errors import unknown
from roboretry_core.profile.values import Angle, Number, Positive, RosName


class Aloha2Driver(Section):
    kind: Literal["aloha2"]
    namespace: RosName
    """Of the follower arm, such as /follower_left."""
    gripper_closed_rad: Angle
    """The motor angle that is commanded. The arm's `gripper` is the finger that is read."""
    gripper_open_rad: Angle

    @model_validator(mode="after")
    def _has_travel(self) -> Aloha2Driver:
        if self.gripper_closed_rad == self.gripper_open_rad:
            raise ValueError("gripper_closed_rad and gripper_open_rad must differ")
        return self


class RealManDriver(Section):
    kind: Literal["realman"]
    namespace: RosName
    """Of the command topics, such as /left/rm_driver."""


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

    kind: Literal["trajectory", "forward_position"]
    controller: RosName
    gripper: GripperAction | None = None


_KINDS: dict[str, type[Section]] = {
    "aloha2": Aloha2Driver,
    "realman": RealManDriver,
    "trajectory": ControllerDriver,
    "forward_position": ControllerDriver,
}


def _by_kind(values: Any) -> Any:
    """Unlike pydantic's own tagged union, this leaves a fault's key as the file spells it."""
    if isinstance(values, tuple(_KINDS.values())):
        return values
    if not isinstance(values, dict) or "kind" not in values:
        raise ValueError(f"needs the key kind, one of: {', '.join(_KINDS)}")
    if not isinstance(kind := values["kind"], str):
        raise ValueError(f"kind must be one of: {', '.join(_KINDS)}")
    if kind not in _KINDS:
        raise ValueError(unknown("kind", kind, _KINDS))
    return _KINDS[kind].model_validate(values)


DriverSettings = Annotated[
    Aloha2Driver | RealManDriver | ControllerDriver, BeforeValidator(_by_kind)
]
