"""What was learned of one task, and how an attempt is followed by it."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
from pydantic import Field, model_validator
from scipy.optimize import linear_sum_assignment

from kite_monitor.task.channel import Channel
from kite_monitor.task.following import Gauge, Norms, Placer
from kite_monitor.task.steps import Step
from kite_monitor.task.stored import Array
from kite_monitor.task.trajectory import Describer, MomentFeatures, Trajectory, camera_channel
from kite_monitor.tracking.moment import Moment, Standing
from kite_monitor.tracking.streams import CAMERAS, JOINTS, TOOLS
from roboretry_core.config import Section
from roboretry_core.profile import Profile

_FINDS_ENDS, _TOO_SOON = 0.7, 0.2


class Checks(Section):
    """How each part did on successes that it was not learned from. Each is a share of them."""

    successes: int
    done: float
    """Were seen to be done."""
    done_too_soon: float
    """Were called done before they were half way: what a cut-off attempt would be called."""
    placed: dict[str, float]
    """By channel: how often it alone put a moment at about the right stage."""

    @property
    def tells_done(self) -> bool:
        return self.done >= _FINDS_ENDS and self.done_too_soon <= _TOO_SOON


class TaskModel(Section):
    cameras: list[str]
    """All that the successes had, in order. `channels` has those that told something."""
    channels: list[Channel] = Field(min_length=1)
    norms: Norms
    steps: list[Step] = Field(min_length=1)
    closed: Array
    """[stages, arms]: the share of successes whose hand is closed."""
    holding: Array
    """The same for a hand that is felt to hold something."""
    checks: Checks

    @model_validator(mode="after")
    def _fits(self) -> TaskModel:
        count, norms = self.steps[-1].last_stage + 1, self.norms
        staged = (self.closed, self.holding, norms.left_s, *(it.centres for it in self.channels))
        width = 2 + sum(2 if it.encoder else 1 + len(it.basis) for it in self.channels)
        if (
            {it.shape[:1] for it in staged} != {(count,)}
            or (norms.ending.ends.shape, norms.ending.weights.shape) != ((width,), (2, width))
            or norms.oddness.shape != (2, count, len(self.channels))
        ):
            raise ValueError("its parts do not fit each other")
        return self

    def step_of(self, stage: int) -> int:
        return int(np.searchsorted([it.last_stage for it in self.steps], stage))

    def describe_step(self, step: int) -> str:
        return f"step {step + 1} of {len(self.steps)} ({self.steps[step].name})"


class Follower:
    """Is shown one attempt's moments in order."""

    def __init__(
        self, model: TaskModel, profile: Profile, instruction: str, *, remember: bool = False
    ) -> None:
        """Unless it must `remember` them for a `trajectory`, its memory does not grow with time."""
        self.model = model
        pairs = _paired(model.cameras, list(profile.cameras))
        names = {camera_channel(it): name for it, name in pairs.items()}
        self.guesses = [
            f"the camera {name} is taken to be the calibration's {it}; name them alike to be sure"
            for it, name in pairs.items()
            if len(pairs) > 1 and it not in name and name not in it
        ]
        self._cameras = {
            names[it.name]: (it.name, it.encoder)
            for it in model.channels
            if it.encoder and it.name in names
        }
        self._describer = Describer(profile, instruction, self._cameras)
        self._placer = Placer(model.channels)
        self._gauge = Gauge(model.norms, model.checks.tells_done)
        self._standing = Standing()
        self._descriptions: list[MomentFeatures] = []
        self.standings: list[Standing] | None = [] if remember else None

    @property
    def trajectory(self) -> Trajectory:
        return Trajectory.of(self._describer.columns, self._descriptions)

    def see(self, now: Moment) -> Standing:
        described = self._describer.describe(now)
        unseen = any((CAMERAS, it) in now.silent_streams for it in self._cameras)
        if unseen or now.silent & {JOINTS, TOOLS}:
            self._standing = self._standing._replace(lacks="a sensor that has fallen silent")
        else:
            place = self._placer.place(described.vectors)
            step = self.model.step_of(place.stage)
            self._standing = self._gauge.read(place, waiting=now.waiting)._replace(step=step)
        if self.standings is not None:
            self._descriptions.append(described)
            self.standings.append(self._standing)
        return self._standing


def _paired(learned: Sequence[str], present: Sequence[str]) -> dict[str, str]:
    """Cameras by the words that their names share, and else by order.

    A bag names them after their topics, a dataset after its columns, and a profile as it likes.
    """
    words = {it: {*re.findall(r"[a-z]+|\d+", it.lower())} for it in (*learned, *present)}
    ours, theirs = [words[it] for it in learned], [words[it] for it in present]
    shared = np.array([len(a & b) / (len(a | b) or 1) for a in ours for b in theirs])
    likeness = shared.reshape(len(ours), len(theirs)) + 1e-3 * np.eye(len(ours), len(theirs))
    rows, columns = linear_sum_assignment(likeness, maximize=True)
    return {learned[row]: present[column] for row, column in zip(rows, columns, strict=True)}
