"""How a finished attempt went, set beside the successes with hindsight."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kite_monitor.task.ending import UNDONE
from kite_monitor.task.model import Follower, TaskModel
from kite_monitor.task.setback import Setback, Way, find_setback
from kite_monitor.task.stages import best_path, costs_of
from kite_monitor.task.steps import Step
from kite_monitor.task.trajectory import Trajectory
from kite_monitor.tracking import RATE_HZ, profile_for, track
from kite_monitor.tracking.moment import Standing
from roboretry_core.arrays import Floats, Ints
from roboretry_core.failure import Outcome
from roboretry_core.profile import Profile
from roboretry_core.sensing import Episode

_CLIPPED = 2 * UNDONE
_START = 0.2
"""The share of a task that may be missing from the start of its recording."""


@dataclass(frozen=True, eq=False)
class Course:
    """Arrays have a value for each moment. Times are seconds from the attempt's start."""

    model: TaskModel
    stages: Ints
    standings: Sequence[Standing]
    """As they were known at the time."""
    setback: Setback
    """What went wrong, if the attempt failed."""
    likeness: Floats
    """Is near for attempts that went wrong alike."""
    starts_late: bool
    """Whether its first moment is more like a later stage than like the first few."""

    @classmethod
    def of(
        cls, model: TaskModel, trajectory: Trajectory, standings: Sequence[Standing]
    ) -> Course | None:
        """None if a sensor that the model needs was never heard."""
        if any(it.name not in trajectory.channels for it in model.channels):
            return None
        costs = costs_of(model.channels, trajectory)
        count = costs.shape[1]
        furthest = round(max(it.progress for it in standings) * (count - 1))
        path = best_path(costs[:, : furthest + 2])
        setback = find_setback(model, trajectory, path, standings)
        channel = model.channels[0]
        rows, moments = trajectory.channels[channel.name], np.array([setback.moment, len(path) - 1])
        away = channel.spread_out(rows.vectors[rows.latest(moments)] - channel.usual[path[moments]])
        reach = path[moments] / (len(model.closed) - 1)
        likeness = np.concatenate([2 * reach, np.tanh(away).ravel() / np.sqrt(away.shape[1])])
        return cls(model, path, standings, setback, likeness, costs[0].argmin() > _START * count)

    @property
    def steps(self) -> Sequence[Step]:
        return self.model.steps

    @property
    def times(self) -> Floats:
        return np.arange(len(self.stages)) / RATE_HZ

    @property
    def step(self) -> Ints:
        """The one under way, from 0."""
        return np.searchsorted([it.last_stage for it in self.steps], self.stages)

    @property
    def progress(self) -> Floats:
        return self.stages / self.steps[-1].last_stage

    @property
    def done_s(self) -> float | None:
        return next((at / RATE_HZ for at, it in enumerate(self.standings) if it.done), None)

    @property
    def done(self) -> bool:
        return self.standings[-1].done

    @property
    def ended_s(self) -> tuple[float, ...]:
        """When each step first ended, for as many as did."""
        step = self.step
        passed = [float(np.argmax(step > it) / RATE_HZ) for it in range(int(step.max()))]
        is_last = self.done_s is not None and len(passed) == len(self.steps) - 1
        return (*passed, *[max([self.done_s or 0.0, *passed])] * is_last)

    @property
    def outcome(self) -> Outcome:
        """Unknown if it came near to done, if it did not stay so, or if a sensor failed."""
        last = self.standings[-1]
        if self.done and not last.lacks:
            return Outcome.SUCCESS if last.shortfall < _CLIPPED else Outcome.UNKNOWN
        far = min(it.shortfall for it in self.standings) > UNDONE
        sound = self.model.checks.tells_done and not any(it.lacks for it in self.standings)
        return Outcome.FAILURE if sound and far else Outcome.UNKNOWN

    @property
    def wrong_s(self) -> float:
        """When it went wrong, if it failed."""
        return self.setback.moment / RATE_HZ

    @property
    def wrong_step(self) -> int:
        return self.step_at(self.wrong_s)

    @property
    def oddness(self) -> float:
        """How unlike the successes it was on average, in their standard deviations."""
        return float(np.mean(np.clip([it.oddness for it in self.standings], 0, _CLIPPED)))

    def step_at(self, time_s: float) -> int:
        """A missed grasp belongs to the step that closes the hand, though it shows just after."""
        step = int(self.step[min(max(round(time_s * RATE_HZ), 0), len(self.stages) - 1)])
        missed = self.setback.way is Way.MISSED and abs(time_s - self.wrong_s) < 1
        kinds = [it.kind for it in self.steps[max(step - 1, 0) : step + 1]]
        return step - (missed and kinds[0] == "close" != kinds[-1])


def course_of(follower: Follower) -> Course | None:
    """Of a follower that has remembered a whole attempt."""
    standings = follower.standings
    return Course.of(follower.model, follower.trajectory, standings) if standings else None


def follow(model: TaskModel, episode: Episode, profile: Profile | None = None) -> Course | None:
    profile = profile_for(episode, profile)
    follower = Follower(model, profile, episode.instruction, remember=True)
    for now in track(episode, profile):
        follower.see(now)
    return course_of(follower)
