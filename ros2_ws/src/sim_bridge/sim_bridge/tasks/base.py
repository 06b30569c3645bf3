"""What a task is made of: a layout of props, a success check and an expert."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from roboretry_core.arrays import Floats

if TYPE_CHECKING:
    from sim_bridge.tasks.props import Stage

TARGET = "target"
"""The name of the prop that the instruction is first about."""
GOAL = "goal"
"""The name of the marker that a prop must be carried to."""


@dataclass(frozen=True)
class Prop:
    """An object in the scene. Its MJCF body has a site of the same name at the top's centre."""

    name: str
    kind: str
    colour: str | None
    xml: str
    radius_m: float
    height_m: float

    @property
    def label(self) -> str:
        return f"{self.colour} {self.kind}" if self.colour else self.kind


@dataclass(frozen=True)
class Layout:
    instruction: str
    props: tuple[Prop, ...]


@dataclass(frozen=True, eq=False)
class Truth:
    """One instant as only the simulator knows it; for experts, success checks and the oracle."""

    time_s: float
    tool: Floats
    """Position in the base frame."""
    tilt: Floats
    """The rotation vector that would bring the tool back to pointing straight down."""
    closing: bool
    """Whether the gripper was last told to close."""
    tops: Mapping[str, Floats]
    """The centre of each prop's top, in the base frame."""
    moved: Mapping[str, Floats]
    """How far each top is from where it began."""
    touched: frozenset[str]
    """Props in contact with the hand."""
    held: str | None
    """The prop that both fingers press on while closing."""


@dataclass(frozen=True, eq=False)
class Waypoint:
    """Where the expert takes the tool in its next chunk, and the gripper command on the way."""

    position: Floats
    gripper: float
    slack_m: float
    """How far off a demonstration may arrive and still carry on."""


@dataclass(frozen=True)
class Task:
    name: str
    verb: str
    """What the tool does to the target: "press" or "grasp"."""
    subgoals: tuple[str, ...]
    colours: tuple[str, ...]
    """The variations: a seed's target has the colour at its remainder."""
    time_limit_s: float
    layout: Callable[[Stage, str], Layout]
    succeeded: Callable[[Truth], bool]
    expert: Callable[[Truth], Waypoint]
    profile: str = "sim_arm"
