"""One keyframe and what was seen in it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from roboretry_core.arrays import Image
from roboretry_core.failure import Vector

ROBOT_ARM = "robot arm"
"""The label of the arm itself, which is never the gripper's object."""

MOTION, UNIFORM, FAILURE = "motion", "uniform", "failure"
"""Why a keyframe was chosen. Any other reason is the value of an `EventKind`."""


class Contact(str, Enum):
    """How the gripper and its nearest object change from one keyframe to the next."""

    GAIN = "GAIN"
    LOSS = "LOSS"
    STABLE = "STABLE"


class Predicate(str, Enum):
    """As the camera sees it: `IN_FRONT` is nearer to the camera."""

    LEFT_OF = "LEFT_OF"
    ABOVE = "ABOVE"
    IN_FRONT = "IN_FRONT"


@dataclass(frozen=True)
class SceneObject:
    """A detection, placed and tracked: a node of a keyframe's scene graph."""

    track_id: int
    """From 1; the same in the overlay, the BEV and the prefix."""
    label: str
    score: float
    box: tuple[float, float, float, float]
    """Left, top, right, bottom, in the pixels of `Keyframe.rgb`."""
    position: Vector | None
    """x right, y down, z ahead of the camera, levelled if its pose is known; None without depth.

    In metres if `Evidence.metric`.
    """


@dataclass(frozen=True)
class Relation:
    """An edge of a scene graph, between two track ids."""

    subject: int
    predicate: Predicate
    object: int


def keyframe_tag(index: int, time_s: float) -> str:
    return f"KF {index} @ {time_s:.2f}s"


@dataclass(frozen=True, eq=False)
class Keyframe:
    index: int
    """The frame's index in the footage, from 0. It is the keyframe's one id, as in the paper."""
    time_s: float
    reasons: tuple[str, ...]
    rgb: Image
    """As recorded."""
    overlay: Image
    """With boxes, track ids and the tag; 512 pixels on its longer side."""
    bev: Image | None
    """None if BEVs are off, or if no keyframe has an object to place."""
    objects: tuple[SceneObject, ...]
    relations: tuple[Relation, ...]
    contact: Contact | None
    """None unless this keyframe and the next both show the gripper and its object."""

    @property
    def tag(self) -> str:
        """Such as `KF 37 @ 3.70s`."""
        return keyframe_tag(self.index, self.time_s)
