"""Where each step of a task happens in a scene, as learned from the task's successes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, model_validator

from kite_monitor.locating.cues import Cue, Leg
from kite_monitor.locating.fitting import Fit
from kite_monitor.locating.paths import STRIDE_M, Kind, Path, Site, match
from kite_monitor.locating.scene import Scene
from kite_monitor.task.stored import Array, RoughArray
from roboretry_core.arrays import Floats, Ints
from roboretry_core.config import Section
from roboretry_core.profile import EMPTY_BELOW

TRAIL_M = 0.02
_SLACK = 0.08
_SETTLED_M = 0.05
"""The travel after a place by which the gripper shows what came of it."""


class Locator(Section):
    cue: Cue
    fit: Fit

    @model_validator(mode="after")
    def _is_whole(self) -> Locator:
        count = 1 if self.cue.keypoints is None else len(self.cue.keypoints)
        if not self.fit.voters or max(max(it, default=count) for it in self.fit.voters) >= count:
            raise ValueError("its fit reads keypoints that its cue lacks")
        return self


class Target(NamedTuple):
    """Where the tool belongs, in the base frame."""

    position: Floats
    heading: float | None
    """As `Path.headings`. None if the successes do not turn, or nothing tells how they do."""


class Place(Section):
    arm: str
    kind: Kind
    stride: NonNegativeInt
    """Along its arm's reference."""
    locators: list[Locator]
    errors_m: list[NonNegativeFloat] = Field(min_length=1)
    """How far each left-out success was from where it was expected. That includes how loosely the
    successes themselves hit the place, so the locators' own error is smaller."""
    turns: bool
    """Whether the successes' tools came at different headings."""
    turn_error_rad: NonNegativeFloat | None
    """The error of the tool's heading. None if that is not located."""
    opening: tuple[float, float]
    """From how little to how much most successes' grippers were open just after it."""
    latest_s: NonNegativeFloat
    """When the slowest success got there."""

    @property
    def error_m(self) -> float:
        return float(np.median(self.errors_m))

    @property
    def name(self) -> str:
        return {"touch": "contact", "end": "last move"}.get(self.kind, self.kind)

    @property
    def seen_by(self) -> str:
        return " and ".join(dict.fromkeys(str(it.cue) for it in self.locators))

    @property
    def holds(self) -> bool:
        """Whether the successes' grippers had something between their fingers afterwards."""
        return self.kind == "grasp" and self.opening[0] > EMPTY_BELOW

    def is_usual(self, opening: float) -> bool:
        """Of a gripper just after the place."""
        low, high = self.opening
        return low - min(_SLACK, low / 2) - _SLACK * (not self.holds) <= opening <= high + _SLACK

    def locate(self, leg: Leg) -> Target | None:
        """None if the scene is unlike every success's."""
        sighted = [(it.fit, it.cue.sight(leg)) for it in self.locators]
        aims = [aim for fit, seen in sighted if seen and (aim := fit.predict(seen)) is not None]
        if not aims:
            return None
        aim, turns = np.median(aims, axis=0), self.turn_error_rad is not None
        return Target(aim[:3], float(np.arctan2(aim[4], aim[3])) if turns else None)


class Example(Section):
    """One success, to move along."""

    tracks: dict[str, Array]
    """By arm, [samples, 9] at `paths.RATE_HZ`: the tool's pose, its opening and its command."""
    samples: list[NonNegativeInt]
    """At which it was at each place."""

    @model_validator(mode="after")
    def _is_whole(self) -> Example:
        for track in self.tracks.values():
            if track.shape[1:] != (9,) or len(track) <= max(self.samples, default=0):
                raise ValueError("a track does not have 9 columns, or ends before its places")
        return self

    @cached_property
    def paths(self) -> dict[str, Path]:
        return {arm: Path(it[:, :3], it[:, 3:7], *it.T[7:]) for arm, it in self.tracks.items()}


class Places(Section):
    places: list[Place] = Field(min_length=1)
    """In the order in which the successes come to them."""
    examples: list[Example] = Field(min_length=1)
    references: dict[str, NonNegativeInt]
    """By arm, the example along which its places' strides count."""
    trails: dict[str, RoughArray]
    """By arm, [n, 3]: where the tool has been in any success, about every `TRAIL_M`."""

    @model_validator(mode="after")
    def _is_whole(self) -> Places:
        arms = {it.arm for it in self.places}
        for it in self.examples:
            if len(it.samples) != len(self.places) or arms - it.tracks.keys():
                raise ValueError("an example lacks some of the places")
        if any(self.references.get(arm, len(self.examples)) >= len(self.examples) for arm in arms):
            raise ValueError("an arm has no reference among the examples")
        if any(arm not in self.trails or self.trails[arm].shape[1:] != (3,) for arm in arms):
            raise ValueError("an arm has no trail")
        return self

    def legs(self, scene: Scene) -> list[Leg]:
        """An attempt's way to each place, or to where it came nearest to doing the like."""
        samples = {}
        for arm, example in self.references.items():
            sites = [Site(it.stride, it.kind) for it in self.places if it.arm == arm]
            reference = self.examples[example].paths[arm]
            samples[arm] = match(reference, sites, scene.paths[arm], whole=False)
        return legs_of(scene, [it.arm for it in self.places], samples)

    def locate(self, scene: Scene) -> list[Target | None]:
        """From a whole attempt, or from no more than its first instant."""
        return [it.locate(leg) for it, leg in zip(self.places, self.legs(scene), strict=True)]


def legs_of(scene: Scene, arms: Sequence[str], samples: Mapping[str, Ints]) -> list[Leg]:
    """`arms` has each place's, and `samples` each arm's places in order."""
    ends = {arm: [0, *it.tolist()] for arm, it in samples.items()}
    return [Leg(scene, arm, ends[arm].pop(0), ends[arm][0]) for arm in arms]


def opening_after(leg: Leg) -> float:
    path = leg.path
    stride = int(np.searchsorted(path.strides, leg.last)) + round(_SETTLED_M / STRIDE_M)
    leaves = np.linalg.norm(path.line[stride:, :3] - path.positions[leg.last], axis=1) >= _SETTLED_M
    return float(path.openings[path.sample(stride + int(leaves.argmax())) if leaves.any() else -1])
