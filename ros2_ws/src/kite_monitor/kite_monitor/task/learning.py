"""Learns a task from its successes, and tries each part on successes that it has not seen."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple, TypeVar

import numpy as np

from kite_monitor.task.body import CLOSED, HOLDING
from kite_monitor.task.channel import Channel
from kite_monitor.task.following import Gauge, Norms, Place, places_of
from kite_monitor.task.model import Checks, TaskModel
from kite_monitor.task.pictures import PLAIN, PRETRAINED, Encoder
from kite_monitor.task.stages import align, fit_channels
from kite_monitor.task.steps import find_steps, hand_shares
from kite_monitor.task.trajectory import STATE, Trajectory, camera_channel
from kite_monitor.tracking import RATE_HZ
from kite_monitor.tracking.moment import Standing
from roboretry_core.arrays import Ints
from roboretry_core.errors import InputError

FEWEST = 10
"""Successes of one task. A false-alarm rate of 5% needs 19 of all tasks together."""
_FOLDS = 5
_NEAR = 0.15
"""A moment is placed rightly if it is within this share of the task."""
_CHANCE, TELLS_ENOUGH, _BETTER = 0.4, 0.75, 0.05
"""Shares of moments that a camera places. Under the first, it is switched off."""

T = TypeVar("T")
Encoders = dict[str, Encoder | None]


class Oddity(NamedTuple):
    score: float
    """In the other successes' standard deviations."""
    why: str
    moment: int


@dataclass(frozen=True, eq=False)
class Lesson:
    model: TaskModel
    standings: list[list[Standing]]
    """Of each success at each moment, by a model that was learned without it."""
    paths: list[Ints]
    """The stage of each success at each moment."""
    warning: str = ""

    @property
    def oddities(self) -> list[Oddity]:
        """How unlike the rest each success is."""
        return [_oddity(it) for it in self.standings]


def has_pretrained() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


def learn_task(trajectories: Sequence[Trajectory], *, pretrained: bool = False) -> Lesson:
    """All have the same channels. With `pretrained`, a poor camera may get that encoder."""
    paths = align(trajectories)
    encoders: Encoders = {
        name: None if name == STATE else PLAIN for name in trajectories[0].channels
    }
    folds = list(_fits(trajectories, paths, encoders))
    placed = _placed(folds, trajectories, paths)
    cameras, warning = [name for name in encoders if name != STATE], ""
    if (
        pretrained
        and cameras
        and placed[best := max(cameras, key=placed.__getitem__)] < TELLS_ENOUGH
    ):
        # One camera only: the live monitor has no time for more.
        try:
            encoded = [it.encoded(best, PRETRAINED) for it in trajectories]
        except InputError as error:
            encoded, warning = [], f"the pictures told little, and no encoder was tried: {error}"
        trial = list(_fits(encoded, paths, {best: PRETRAINED})) if encoded else []
        if trial and (gained := _placed(trial, encoded, paths)[best]) > placed[best] + _BETTER:
            trajectories, encoders[best], placed[best] = encoded, PRETRAINED, gained
            folds = list(_fits(trajectories, paths, encoders))
    useful = [it for it in encoders if it == STATE or placed[it] >= _CHANCE]
    encoders = {it: encoders[it] for it in useful or [max(placed, key=placed.__getitem__)]}
    folds = [[it for it in fold if it.name in encoders] for fold in folds]

    channels = fit_channels(trajectories, paths, encoders)
    places = [places_of(folds[at % _FOLDS], it) for at, it in enumerate(trajectories)]
    norms = [
        Norms.fit(channels, trajectories[0].columns, _without(places, fold))
        for fold in range(_FOLDS)
    ]
    standings = _standings(norms, places, tells_done=True)
    halves = [int(np.argmax(it >= it.max() / 2)) for it in paths]
    checks = Checks(
        successes=len(trajectories),
        done=float(np.mean([it[-1].done for it in standings])),
        done_too_soon=float(
            np.mean([it[at].done for it, at in zip(standings, halves, strict=True)])
        ),
        placed=placed,
    )
    typical = int(np.argmin([_oddity(it).score for it in standings]))
    model = TaskModel(
        cameras=[name.removeprefix(camera_channel("")) for name in cameras],
        channels=channels,
        norms=Norms.fit(channels, trajectories[0].columns, places),
        steps=find_steps(trajectories, paths, channels, typical),
        closed=hand_shares(trajectories, paths, CLOSED),
        holding=hand_shares(trajectories, paths, HOLDING),
        checks=checks,
    )
    return Lesson(model, _standings(norms, places, checks.tells_done), paths, warning)


def _without(items: Sequence[T], fold: int) -> list[T]:
    return [it for at, it in enumerate(items) if at % _FOLDS != fold]


def _fits(
    trajectories: Sequence[Trajectory],
    paths: Sequence[Ints],
    encoders: Mapping[str, Encoder | None],
) -> Iterator[list[Channel]]:
    for fold in range(_FOLDS):
        yield fit_channels(_without(trajectories, fold), _without(paths, fold), encoders)


def _placed(
    folds: Sequence[Sequence[Channel]], trajectories: Sequence[Trajectory], paths: Sequence[Ints]
) -> dict[str, float]:
    """Each stage counts alike, so that a long wait at the end flatters no channel."""
    shares: dict[str, list[float]] = {it.name: [] for it in folds[0]}
    for at, (trajectory, path) in enumerate(zip(trajectories, paths, strict=True)):
        for channel in folds[at % _FOLDS]:
            rows = trajectory.channels[channel.name]
            stages, found = path[rows.moments], channel.costs(rows.vectors).argmin(1)
            near = np.abs(found - stages) <= _NEAR * len(channel.centres)
            shares[channel.name].append(np.average(near, weights=1 / np.bincount(stages)[stages]))
    return {name: round(float(np.mean(it)), 3) for name, it in shares.items()}


def _standings(
    norms: Sequence[Norms], places: Sequence[Sequence[Place]], tells_done: bool
) -> list[list[Standing]]:
    gauges = [Gauge(norms[at % _FOLDS], tells_done) for at in range(len(places))]
    return [list(map(gauge.read, it)) for gauge, it in zip(gauges, places, strict=True)]


def _oddity(standings: Sequence[Standing]) -> Oddity:
    oddness = np.array([it.oddness * (not it.done) for it in standings])
    by_second = np.convolve(oddness, np.ones(RATE_HZ) / RATE_HZ, "same")[: len(oddness)]
    progress = np.array([it.progress for it in standings])
    back = (np.maximum.accumulate(progress) - progress) * [not it.done for it in standings]
    short = min(it.shortfall for it in standings)
    oddest, furthest = int(by_second.argmax()), int(back.argmax())
    return max(
        Oddity(float(by_second.max()), f"It is unlike the rest at {oddest / RATE_HZ} s.", oddest),
        Oddity(float(10 * back.max()), f"It has gone back by {furthest / RATE_HZ} s.", furthest),
        Oddity(short, "It never looks as the rest do at their ends.", len(back) - 1),
    )
