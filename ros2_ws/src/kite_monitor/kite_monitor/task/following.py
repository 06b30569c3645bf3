"""Places an attempt among a task's stages as it runs, and says how far it is from done."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kite_monitor.task.body import OPENING, Column
from kite_monitor.task.channel import Channel
from kite_monitor.task.sample import Sample
from kite_monitor.task.stages import moves
from kite_monitor.task.stored import Array
from kite_monitor.tracking import RATE_HZ
from kite_monitor.tracking.moment import Standing
from roboretry_core.arrays import Floats
from roboretry_core.config import Section

DONE, UNDONE = 3.5, 5.0
"""Shortfalls, in standard deviations: under the first a task is done, and over the second not."""
_NEARLY = 2.0
_HOLD = 3
"""Moments for which it must look done."""
_TELLING = 3.0
"""A measure counts towards done if the ends lie this many deviations from some earlier stage."""
_EARLY = 0.6
_LEAST_STAGES, _LEAST_UNITS, _LEAST_ODDS, _LEAST_ODDNESS = 0.5, 0.1, 0.5, 0.2
"""The least deviation of each kind of measure, so that ends that happen to agree ask no more."""
_WILD, _FEW = 3.0, 0.1
_MARGIN_S, _FAR = 1.5, 10.0
"""Time that is added for an attempt that is this far from done, whatever its stage."""


class Place(NamedTuple):
    """One moment among the stages."""

    stage: int
    measures: Floats
    """The stage, then for each channel its oddness as an end, and its state or its odds of one."""
    oddness: Floats
    """Of each channel, at this stage."""


class Placer:
    """Is shown an attempt's moments in order. It knows nothing of the future."""

    def __init__(self, channels: Sequence[Channel]) -> None:
        self._channels, count = channels, len(channels[0].centres)
        self._total = moves(count)[0]
        self._costs, self._oddness = np.zeros((2, len(channels), count))
        self._measures = [np.zeros(1 if it.encoder else len(it.basis)) for it in channels]

    def place(self, vectors: Mapping[str, Floats]) -> Place:
        count = len(self._total)
        for at, channel in enumerate(self._channels):
            if (vector := vectors.get(channel.name)) is not None:
                costs = self._costs[at] = channel.costs(vector[None])[0]
                self._oddness[at] = channel.oddness(vector)
                odds = costs[: int(_EARLY * count)].min() - costs[-2:].min()
                self._measures[at] = np.array([odds]) if channel.encoder else vector @ channel.basis
        total = (self._total[:, None] + moves(count)).min(0) + self._costs.sum(0)
        self._total, stage = total - total.min(), int(total.argmin())
        measures = np.concatenate([[stage], self._oddness[:, -1], *self._measures])
        return Place(stage, measures, self._oddness[:, stage].copy())


def places_of(channels: Sequence[Channel], sample: Sample) -> list[Place]:
    return list(map(Placer(channels).place, _vectors(sample)))


def _vectors(sample: Sample) -> Iterator[dict[str, Floats]]:
    rows = {
        name: dict(zip(it.moments.tolist(), it.vectors, strict=True))
        for name, it in sample.channels.items()
    }
    for index in range(sample.length):
        yield {name: it[index] for name, it in rows.items() if index in it}


class Norms(Section):
    """What is usual for successes that the channels were not fitted to."""

    ends: Array
    """[measures]."""
    weights: Array
    """[2, measures]: what counts against each for being lower, and higher: 0, or 1 / deviation."""
    oddness: Array
    """[2, stages, channels]: its mean and its deviation."""
    left_s: Array
    """[stages]: how long successes still took."""

    @classmethod
    def fit(
        cls,
        channels: Sequence[Channel],
        columns: Sequence[Column],
        successes: Sequence[Sequence[Place]],
    ) -> Norms:
        count = len(channels[0].centres)
        stages = np.array([it.stage for each in successes for it in each])
        measures = np.array([it.measures for each in successes for it in each])
        oddness = np.array([it.oddness for each in successes for it in each])
        near = [np.abs(stages - k) == np.abs(stages - k).min() for k in range(count)]
        least = [_LEAST_STAGES, *[_LEAST_ODDNESS] * len(channels)]
        for channel in channels:
            least += [_LEAST_ODDS] if channel.encoder else [_LEAST_UNITS] * len(channel.basis)

        last = np.array([each[-1].measures for each in successes])
        ends, spread = _trimmed(last, np.array(least))
        gaps = (ends - np.array([np.median(measures[it], 0) for it in near])) / spread
        gap = np.take_along_axis(gaps, np.abs(gaps).argmax(0)[None], 0)[0]
        way = np.sign(gap) * (np.abs(gap) > _TELLING)
        way[0], way[1 : 1 + len(channels)] = 1, -1
        # A gripper can be wrong either way: shut on nothing, or still open.
        exact = [False] * (1 + len(channels))
        for channel in channels:
            exact += [False] if channel.encoder else [it.kind == OPENING for it in columns]
        weights = (np.array([way > 0, way < 0]) | (np.array(exact) & (way != 0))) / spread
        usual = np.array([oddness[it].mean(0) for it in near])
        scatter = np.array([oddness[it].std(0) for it in near])
        scatter = np.sqrt((scatter**2 + (scatter**2).mean(0)) / 2) + _LEAST_ODDNESS / 2
        norms = cls(ends=ends, weights=weights, oddness=np.array([usual, scatter]), left_s=ends[:0])
        return norms.model_copy(update={"left_s": norms._times_left(successes, count)})

    def shortfall(self, measures: Floats) -> Floats:
        """By how many deviations the worst of these [..., measures] falls short of an end."""
        below = self.ends - measures
        return np.asarray(np.maximum(below * self.weights[0], -below * self.weights[1]).max(-1))

    def _times_left(self, successes: Sequence[Sequence[Place]], count: int) -> Floats:
        """From the last time that a success was at each stage or before it."""
        times = []
        for places in successes:
            short = self.shortfall(np.array([it.measures for it in places]))
            end = int(np.argmax(short <= max(DONE, short.min())))
            stages = np.array([it.stage for it in places[: end + 1]])
            times.append([end - np.flatnonzero(stages <= k).max(initial=0) for k in range(count)])
        return np.asarray((np.median(times, 0) / RATE_HZ).astype(np.float32), float)


def _trimmed(values: Floats, least: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and deviation, without its few wildest values: one would blunt it."""
    away = np.abs(values - np.median(values, 0))
    bound = _WILD * np.maximum(1.48 * np.median(away, 0), least)
    kept = away <= np.maximum(bound, np.quantile(away, 1 - _FEW, axis=0))
    return values.mean(0, where=kept), np.maximum(values.std(0, ddof=1, where=kept), least)


class Gauge:
    """Turns an attempt's places, in order, into how the task stands."""

    def __init__(self, norms: Norms, tells_done: bool = True) -> None:
        self._norms, self._tells_done = norms, tells_done
        self._lately = deque([np.inf], maxlen=_HOLD)
        self._least = np.inf

    def read(self, place: Place) -> Standing:
        norms = self._norms
        self._lately.append(float(norms.shortfall(place.measures)))
        if self._tells_done:
            self._least = min(self._least, max(self._lately))
        usual, scatter = norms.oddness[:, place.stage]
        margin_s = _MARGIN_S * min(self._lately[-1] / _FAR, 1)
        return Standing(
            progress=place.stage / (len(norms.left_s) - 1),
            done=self._least < DONE,
            unfinished=float(np.clip((self._least - _NEARLY) / (UNDONE - _NEARLY), 0, 1)),
            shortfall=self._lately[-1],
            left_s=float(norms.left_s[place.stage]) + max(margin_s, 0.0),
            oddness=float(((place.oddness - usual) / scatter).max()),
        )
