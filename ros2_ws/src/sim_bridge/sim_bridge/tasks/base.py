"""What a task is made of: a scene, a success check and an expert.

Positions are in the base frame. A heading or a turn is in radians, anticlockwise seen from above.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from roboretry_core.arrays import Floats
from roboretry_core.profile import SIM_PROFILE
from roboretry_vision.vocabulary import Mention

if TYPE_CHECKING:
    from sim_bridge.tasks.stage import Stage

TARGET = "target"
"""The name of the prop that the instruction is first about."""
SECOND = "second"
"""The name of the prop that is handled after it."""
GOAL = "goal"
"""The name of the place that a prop must be brought to."""
PRESSED_M = 0.003
"""A button that is this far down stays down, and lights the geoms named after it."""


@dataclass(frozen=True)
class Prop:
    """An object, or the part of one that is handled.

    Its MJCF body has a site of the same name at its top's centre, whose x axis is its heading. If
    it is on a hinge or a slide, that joint has the name too.
    """

    name: str
    kind: str
    quality: str | None
    """What tells it from others of its kind: a colour, or a word such as "top"."""
    radius_m: float
    height_m: float
    rise_m: float = 0.0
    """Of its top above its site, for a round part that rolls over."""
    shadow: bool = True
    oriented: bool = False
    """Whether the fingers must close across its heading."""

    @property
    def label(self) -> str:
        return str(Mention(self.kind, self.quality))


@dataclass(frozen=True)
class Layout:
    instruction: str
    variation: str
    props: tuple[Prop, ...]


@dataclass(frozen=True, eq=False)
class Hand:
    tool: Floats
    heading: float
    """Of the tool's x axis. The fingers close across it."""
    tilt: Floats
    """The rotation vector that would point the tool straight down."""
    closing: bool
    """Whether the gripper was last told to close."""
    width_m: float
    touched: frozenset[str]
    """The bodies that it is in contact with, but for the table."""
    held: str | None
    """The prop that both fingers press on while closing."""


class Joint(NamedTuple):
    position: float
    axis: Floats
    anchor: Floats | None
    """A point on a hinge's axis; None for a slide."""


@dataclass(frozen=True, eq=False)
class Truth:
    """One instant as only the simulator knows it; for experts, success checks and the oracle."""

    time_s: float
    variation: str
    hands: Mapping[str, Hand]
    """By arm, in the profile's order."""
    top_points: Mapping[str, Floats]
    """The centre of each prop's top."""
    headings: Mapping[str, float]
    """Of the oriented props, within a quarter turn of zero."""
    moved: Mapping[str, Floats]
    """How far each top is from where it began."""
    joints: Mapping[str, Joint]
    pressed: tuple[str, ...]
    """The buttons that are down, in the order that they went down."""

    def hand(self, arm: str | None = None) -> Hand:
        """By default the first arm's."""
        return self.hands[arm or next(iter(self.hands))]

    @property
    def held(self) -> str | None:
        return self.hand().held


class Move(NamedTuple):
    position: Floats
    turn_rad: float = 0.0
    """From the tool's present heading."""


@dataclass(frozen=True, eq=False)
class Step:
    """The subgoal that is due, and the expert's next chunk towards it."""

    verb: str
    prop: str
    goal: Move
    """Where the tool belongs when the subgoal is done."""
    next: Move
    gripper: float
    slack_m: float
    """How far off a demonstration may end the chunk and still carry on."""
    arm: str | None = None
    meanwhile: Step | None = None
    """What another arm does in the same chunk. Otherwise it holds still."""


@dataclass(frozen=True)
class Task:
    name: str
    subgoals: tuple[str, ...]
    """The plan in words. Each but the first starts with the verb of one of the expert's steps."""
    variations: tuple[str, ...]
    """A seed takes the one at its remainder."""
    time_limit_s: float
    scene: Callable[[Stage, str], str]
    """Sets a variation on the stage, and returns its instruction."""
    succeeded: Callable[[Truth], bool]
    expert: Callable[[Truth], Step]
    profile: str = SIM_PROFILE
