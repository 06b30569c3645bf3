"""What the signals said over one attempt. Calibration needs nothing else of it."""

from __future__ import annotations

import bisect
import hashlib
import re

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from kite_monitor.tracking.streams import TOOLS, joint_names, streams_of
from roboretry_core.config import Section
from roboretry_core.profile import SIM_PROFILES, Profile, load_profile
from roboretry_vision.vocabulary import PLACES, QUALITIES, words

_ARTICLES = ("a", "an", "the", "please")
_JOINING = ("up", "down", "in", "into", "on", "onto", "off", "out", "to", "of", "and", "then", "it")
_EITHER = (
    *(("open", "close", "shut"), ("push", "pull"), ("insert", "remove"), ("left", "right")),
    *(("top", "middle", "bottom"), ("up", "down"), ("on", "off"), ("in", "out")),
)
"""Words of which a task that has one is not the task that has another."""


class Curve(Section):
    """One signal over one attempt, with its class's `usual` and `spread`."""

    usual: PositiveFloat
    spread: PositiveFloat
    lasted_s: NonNegativeFloat | None = None
    """Only in version 1, where it bounded `overdue`."""
    moments: list[NonNegativeInt] = Field(min_length=1)
    scores: list[NonNegativeFloat] = Field(default_factory=list)
    """Its running maximum, at the moments when that rose. Empty if it gave features."""
    features: list[list[float]] = Field(default_factory=list)

    @model_validator(mode="after")
    def _aligned(self) -> Curve:
        if sorted([len(self.scores), len(self.features)]) != [0, len(self.moments)]:
            raise ValueError("needs either one score or one row of features for each moment")
        if self.moments != sorted(self.moments) or len({*map(len, self.features)}) > 1:
            raise ValueError("needs moments in order, and rows of features of one length")
        return self

    def until(self, moment: int) -> Curve:
        count = max(bisect.bisect_left(self.moments, moment), 1)
        cut = {key: getattr(self, key)[:count] for key in ("moments", "scores", "features")}
        return self.model_copy(update=cut)


class Trace(Section):
    robot: str
    task: str
    curves: dict[str, Curve]


def robot_key(profile: Profile) -> str:
    """Robots with the same sensors are one, whether a profile named them or a bag's topics did."""
    if profile.name in SIM_PROFILES and profile.arms and profile.cameras:
        return profile.name
    for name in SIM_PROFILES if profile.uses_embedded_detector else ():
        if streams_of(profile) == streams_of(load_profile(name)):
            return name
    joints = joint_names(profile)
    tools = sum(kind == TOOLS for kind, _ in streams_of(profile))
    names = hashlib.sha256("\n".join(joints).encode()).hexdigest()[:8]
    return f"{len(profile.cameras)} camera(s), {tools} tool pose(s), {len(joints)} joints #{names}"


def task_key(instruction: str, robot: str = "") -> str:
    """Instructions that differ only in a colour are one task.

    Our simulator's tasks are also one wherever they happen, since its detector finds the target.
    """
    if robot in SIM_PROFILES:
        said, ignored = words(instruction), {*QUALITIES, *_ARTICLES}
    else:
        parts = re.split(r"(\d+)", instruction)
        said = [word for it in parts for word in ([it] if it.isdecimal() else words(it))]
        ignored = {*QUALITIES, *_ARTICLES} - {*PLACES}
    pairs = zip(said, [*said[1:], ""], strict=False)
    return " ".join(it for it, of in pairs if of == "arm" or it not in ignored)


def are_opposed(one: str, other: str) -> bool:
    """Whether two `task_key`s ask for opposites: open and close, lock and unlock, bin 1 and 2."""
    ones, others = {*one.split()} - {*other.split()}, {*other.split()} - {*one.split()}
    return any(
        a.removeprefix("un") == b.removeprefix("un")
        or (a + b).isdecimal()
        or ({a, b} != {"close", "shut"} and any({a, b} <= {*it} for it in _EITHER))
        for a in ones
        for b in others
    )


def things_in(task: str) -> set[str]:
    """The words of a `task_key` that say what it is about: all but its verb and the small ones."""
    return {*task.split()[1:]} - {*_JOINING}
