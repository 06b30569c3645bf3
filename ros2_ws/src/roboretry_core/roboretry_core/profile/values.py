"""The kinds of value in a profile. Each number's bound is there to catch the wrong unit."""

from __future__ import annotations

import math
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from roboretry_core.config import Section

_ROS_NAME = re.compile(r"(/[A-Za-z_][A-Za-z0-9_]*)+")
_MAX_ROS_NAME = 200


def _no_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _at_most(most: float, unit: str, mistake: str) -> AfterValidator:
    def check(value: float) -> float:
        if abs(value) > most:
            raise ValueError(f"must be in {unit}, at most {most:.3g}; is it in {mistake}?")
        return value

    return AfterValidator(check)


def _length(count: int, meaning: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        if not isinstance(value, list | tuple) or len(value) != count:
            raise ValueError(f"must be {count} numbers: [{meaning}]")
        return value

    return BeforeValidator(check)


def name_fault(name: str) -> str | None:
    """Why this is not the full name of a ROS 2 topic, action or namespace, if it is not."""
    if _ROS_NAME.fullmatch(name) and "__" not in name and len(name) <= _MAX_ROS_NAME:
        return None
    return (
        "must be a full ROS name such as /left/joint_states: each part follows a slash, starts "
        "with a letter, and has only letters, digits and single underscores"
    )


def _ros_name(name: str) -> str:
    if fault := name_fault(name):
        raise ValueError(fault)
    return name


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Number = Annotated[float, BeforeValidator(_no_flag)]
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
Angle = Annotated[Number, _at_most(2 * math.pi + 0.01, "radians", "degrees")]
JointAngle = Annotated[Number, _at_most(3 * math.pi, "radians", "degrees")]
"""Some wrists turn further than once each way."""
Speed = Annotated[Positive, _at_most(2 * math.pi, "radians a second", "degrees a second")]
Turn = Annotated[Positive, _at_most(0.8, "radians", "degrees")]
Stride = Annotated[Positive, _at_most(0.25, "metres", "millimetres or centimetres")]
Length = Annotated[Number, _at_most(5, "metres", "millimetres or centimetres")]

Point = Annotated[tuple[Length, Length, Length], _length(3, "x, y, z")]
Angles = Annotated[tuple[Angle, Angle, Angle], _length(3, "roll, pitch, yaw")]
Quaternion = Annotated[tuple[Number, Number, Number, Number], _length(4, "x, y, z, w")]
Speeds = Annotated[tuple[Speed, ...], BeforeValidator(_listed)]
"""One for each joint, or one for all."""
Turns = Annotated[tuple[Turn, ...], BeforeValidator(_listed)]
"""One for each joint, or one for all."""
RosName = Annotated[str, AfterValidator(_ros_name)]


class Travel(Section):
    """A gripper's two ends on some scale of its own, where ours are 0 and 1."""

    closed: float
    open: float

    @model_validator(mode="after")
    def _has_travel(self) -> Travel:
        if self.open == self.closed:
            raise ValueError("open and closed must differ")
        return self
