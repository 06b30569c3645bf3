"""Places an attempt among a task's stages as it runs, and says how far it is from done."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.ndimage import maximum_filter1d

from kite_monitor.task.body import Column
from kite_monitor.task.channel import Channel
from kite_monitor.task.ending import DONE, ODDNESS, ODDS, STAGE, Ending
from kite_monitor.task.stages import moves
from kite_monitor.task.stored import Array
from kite_monitor.task.trajectory import Trajectory
from kite_monitor.tracking import RATE_HZ
from kite_monitor.tracking.moment import Standing
from roboretry_core.arrays import Floats
from roboretry_core.config import Section

_NEARLY, _FAR = 4.5, 8.0
"""Shortfalls between which time counts in part, so that one unusual success spends little."""
_NEAREST, _MOST = 3.5, 0.9
"""The least that `Norms.near` may be, and the share of successes that reach it."""
_HOLD = 3
_EARLY = 0.6
_AHEAD = 1 / 3
"""The share of a task that may be skipped at once. Its end often looks like its start."""
_OF_SCENE = 0.7
"""The share of a first picture's oddness that is put down to the scene, and so discounted."""
_LEAST_SCATTER = 0.12
_SLOW = 0.75
_ONE_LENGTH = 0.02
"""Successes whose lengths agree this well were given the same time."""


class Place(NamedTuple):
    """One moment among the stages."""

    stage: int
    measures: Floats
    """The stage; how far off the stages that it came least near have stayed; each channel's oddness
    as an end; and the state's columns, or a camera's odds of an end."""
    oddness: Floats
    """Of each channel, at this stage."""


class Placer:
    """Is shown an attempt's moments in order. It knows nothing of the future."""

    def __init__(self, channels: Sequence[Channel]) -> None:
        self._channels, count = channels, len(channels[0].centres)
        self._total, self._furthest = moves(count)[0], 0
        self._nearest = np.full(count, np.inf)
        self._scenes: dict[int, float] = {}
        self._costs, self._oddness = np.zeros((2, len(channels), count))
        self._measures = [np.zeros(1 if it.encoder else len(it.basis)) for it in channels]

    def place(self, vectors: Mapping[str, Floats]) -> Place:
        count = len(self._total)
        for at, channel in enumerate(self._channels):
            if (vector := vectors.get(channel.name)) is not None:
                costs = self._costs[at] = channel.costs(vector[None])[0]
                oddness = channel.oddness(vector)
                scene = self._scenes.setdefault(at, oddness[0]) if channel.encoder else 0.0
                self._oddness[at] = oddness - _OF_SCENE * scene
                odds = costs[: int(_EARLY * count)].min() - costs[-2:].min()
                self._measures[at] = np.array([odds]) if channel.encoder else vector / channel.units
        total = (self._total[:, None] + moves(count)).min(0) + self._costs.sum(0)
        total[self._furthest + math.ceil(_AHEAD * count) + 1 :] = np.inf
        self._total, stage = total - total.min(), int(total.argmin())
        self._furthest = max(self._furthest, stage)
        self._nearest = np.minimum(self._nearest, self._oddness[0])
        skipped = np.sort(self._nearest)[-math.ceil(count / 4) :].mean()
        measures = np.concatenate([[stage, skipped], self._oddness[:, -1], *self._measures])
        return Place(stage, measures, self._oddness[:, stage].copy())


def places_of(channels: Sequence[Channel], trajectory: Trajectory) -> list[Place]:
    return list(map(Placer(channels).place, _vectors(trajectory)))


def _vectors(trajectory: Trajectory) -> Iterator[dict[str, Floats]]:
    rows = {
        name: dict(zip(it.moments.tolist(), it.vectors, strict=True))
        for name, it in trajectory.channels.items()
    }
    for index in range(trajectory.length):
        yield {name: it[index] for name, it in rows.items() if index in it}


class Norms(Section):
    """What is usual for successes that the channels were not fitted to."""

    ending: Ending
    oddness: Array
    """[2, stages, channels]: its mean and its deviation."""
    left_s: Array
    """[stages]: how long before the slower successes were done they had left each for good."""
    near: PositiveFloat
    """The shortfall that nearly every success reached."""
    length_s: PositiveFloat | None = None
    """The time that most successes were given, if there was one."""
    hold: PositiveInt = _HOLD
    """Moments for which it must look done. Successes that end in mid-motion do so for only one."""

    @classmethod
    def fit(
        cls,
        channels: Sequence[Channel],
        columns: Sequence[Column],
        successes: Sequence[Sequence[Place]],
    ) -> Norms:
        count = len(channels[0].centres)
        measures = [np.array([it.measures for it in each]) for each in successes]
        stages = np.array([it.stage for each in successes for it in each])
        near = [np.abs(stages - k) == np.abs(stages - k).min() for k in range(count)]
        by_stage = np.array([np.median(np.vstack(measures)[it], 0) for it in near])
        ending = Ending.fit(measures, by_stage, kinds_of_measures(channels, columns))
        lasts = np.median(
            [ending.shortfall(it[[max(len(it) - _HOLD, 0), -1]]) for it in measures], 0
        )
        hold = 1 if lasts[0] > max(_NEAREST, 2 * lasts[1]) else _HOLD
        ending = _sharpened(ending, measures, count, hold)

        oddness = np.array([it.oddness for each in successes for it in each])
        usual = np.array([oddness[it].mean(0) for it in near])
        scatter = np.array([oddness[it].std(0) for it in near])
        scatter = np.sqrt((scatter**2 + (scatter**2).mean(0)) / 2) + _LEAST_SCATTER

        times, nearest = [], []
        for each in measures:
            short = ending.shortfall(each)
            nearest.append(_least(short, hold))
            passed = each[: np.argmax(short <= max(DONE, short.min())) + 1, 0]
            times.append([np.flatnonzero(passed <= k).max(initial=0) for k in range(count)])
        left_by = np.quantile(times, _SLOW, axis=0) / RATE_HZ
        lengths = np.array([len(it) - 1 for it in successes]) / RATE_HZ
        alike = lengths[np.abs(lengths - np.median(lengths)) < _ONE_LENGTH * lengths]
        return cls(
            ending=ending,
            near=float(np.clip(np.quantile(nearest, _MOST), _NEAREST, DONE)),
            oddness=np.array([usual, scatter]),
            left_s=left_by[-1] - left_by,
            hold=hold,
            length_s=alike.min() if len(alike) > len(lengths) / 2 else None,
        )


def _least(shortfalls: Floats, hold: int) -> float:
    return float(maximum_filter1d(shortfalls, hold, mode="nearest").min())


def _sharpened(ending: Ending, successes: Sequence[Floats], count: int, hold: int) -> Ending:
    """Ends that vary widely would take in half-done attempts, so the line moves between the two."""
    shorts = [ending.shortfall(it) for it in successes]
    halves = [int(np.argmax(it[:, 0] >= count / 2)) + 1 for it in successes]
    firsts = [_least(it[:at], hold) for it, at in zip(shorts, halves, strict=True)]
    early = np.quantile(firsts, 1 - _MOST)
    late = np.quantile([_least(it, hold) for it in shorts], _MOST)
    if not late < early < DONE:
        return ending
    return Ending(ends=ending.ends, weights=ending.weights * DONE / np.sqrt(early * late))


def kinds_of_measures(channels: Sequence[Channel], columns: Sequence[Column]) -> list[str]:
    kinds = [STAGE, *[ODDNESS] * (1 + len(channels))]
    for channel in channels:
        kinds += [ODDS] if channel.encoder else [it.kind for it in columns]
    return kinds


class Gauge:
    """Turns an attempt's places, in order, into how the task stands."""

    def __init__(self, norms: Norms, tells_done: bool = True) -> None:
        self._norms, self._tells_done = norms, tells_done
        self._lately = deque([np.inf], maxlen=norms.hold)
        self._least, self._index = np.inf, 0

    def read(self, place: Place, *, waiting: bool = False) -> Standing:
        """Time spent `waiting` for the policy is none of the attempt's."""
        norms = self._norms
        self._lately.append(float(norms.ending.shortfall(place.measures)))
        if self._tells_done:
            self._least = min(self._least, max(self._lately))
        usual, scatter = norms.oddness[:, place.stage]
        is_over = norms.length_s is not None and self._index / RATE_HZ >= norms.length_s
        is_over &= self._tells_done
        self._index += not waiting
        return Standing(
            progress=place.stage / (len(norms.left_s) - 1),
            done=self._least < DONE,
            unfinished=float(np.clip((self._least - _NEARLY) / (_FAR - _NEARLY), 0, 1)),
            shortfall=self._lately[-1],
            left_s=float(norms.left_s[place.stage]),
            at_time_up=min(self._least, self._lately[-1]) / norms.near if is_over else 0.0,
            oddness=float(((place.oddness - usual) / scatter).max()),
        )
