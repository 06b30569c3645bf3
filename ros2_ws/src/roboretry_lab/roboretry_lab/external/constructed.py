"""Failures constructed from real demonstrations, by playing their samples in another order.

Nothing but what the robot does gives one away. Every clip of a demonstration has one length, its
remade success included. Each sample is next to the last in the original, so there is no seam. All
share the same decoded pictures, so none has an encoding of its own. The remade success is slowed,
and pauses and hesitates, so that neither slowness nor a repeated picture marks a failure.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.sensing import Episode, Footage, Frame, Series, closest

SET_ASIDE, LEARNED = 30, 25
_STRETCH = 1.5
"""Every clip's length, against its demonstration's."""
_MARGIN_S = 1.0
_UNDONE = 0.6
"""In both datasets the object is set down after this share of a demonstration."""

Knots = tuple[list[float], list[float]]
"""Times in the clip, and the times in the demonstration that they show."""


class Clip(NamedTuple):
    way: str
    episode: Episode
    failed_s: float | None
    """When it stopped getting on with the task. None for the remade success."""


def split(numbers: Sequence[int]) -> tuple[list[int], list[int], list[int]]:
    """Episodes to learn from, to develop on, and set aside for the figures."""
    aside = [it for it in numbers if it % 8 in (2, 4, 7)][:SET_ASIDE]
    rest = [it for it in numbers if it not in aside]
    # A lab's set-up drifts from one sitting to the next, so these are spread over all of them.
    learned = [rest[at] for at in np.unique(np.linspace(0, len(rest) - 1, LEARNED).astype(int))]
    return learned, [it for it in rest if it not in learned], aside


def _stops(at: float, length: float, rng: np.random.Generator) -> Knots:
    sways = np.arange(at + 0.5, length + 0.5, 0.5)
    return [0, at, *sways], [0, at, *(at - rng.uniform(0, 0.1, len(sways)))]


def _turns_back(at: float, length: float, rng: np.random.Generator) -> Knots:
    return [0, at, at + at * rng.uniform(1, 1.5)], [0, at, 0]


def _dithers(at: float, length: float, rng: np.random.Generator) -> Knots:
    swing = min(rng.uniform(1, 2), at)
    turns = np.arange(at, length + swing, swing)
    return [0, *turns], [0, *(at - swing * (np.arange(len(turns)) % 2))]


def _gives_up(at: float, length: float, rng: np.random.Generator) -> Knots:
    """It waits, backs off a little, and stays there."""
    wait, back = rng.uniform(0.5, 2), min(rng.uniform(1, 3), at)
    return [0, at, at + wait, at + wait + back], [0, at, at, at - back]


WAYS: dict[str, Callable[[float, float, np.random.Generator], Knots]] = {
    "stops": _stops,
    "turns_back": _turns_back,
    "dithers": _dithers,
    "gives_up": _gives_up,
}


def clips(episode: Episode, seed: int) -> Iterator[Clip]:
    """The remade success, then a failure of each way.

    Each goes wrong while the arm is moving, and before the object is set down.
    """
    rng = np.random.default_rng(seed)
    whole, length = episode.duration_s, _STRETCH * episode.duration_s
    pause, hitch = np.sort(rng.uniform(0.1, 0.9, 2)) * whole
    shown = [0, pause, pause, hitch, hitch - 0.3, whole]
    spent = np.cumsum([0, pause, 1.0, hitch - pause, 0.3, whole - hitch + 0.3])
    yield Clip("success", _remade(episode, (list(spent * length / spent[-1]), shown), length), None)
    moving = _moving(episode)
    early = moving[(moving >= moving[0] + _MARGIN_S) & (moving <= _UNDONE * whole - _MARGIN_S)]
    for way, knots in WAYS.items():
        at = float(rng.choice(early if len(early) else moving[:1]))
        yield Clip(way, _remade(episode, knots(at, length, rng), length), at)


def _moving(episode: Episode) -> Floats:
    """The times at which the joints move at a quarter of their usual top speed, or more."""
    times = np.arange(0, episode.duration_s, 0.1)
    state = np.column_stack(
        [np.interp(times, it.times, it.values) for it in episode.joints.values()]
    )
    speed = np.linalg.norm(state[2:] - state[:-2], axis=1)
    return np.asarray(times[2:][speed > np.quantile(speed, 0.9) / 4])


def _remade(episode: Episode, knots: Knots, length: float) -> Episode:
    def order(times: Floats) -> tuple[Floats, list[int]]:
        new = np.arange(0, length, float(np.median(np.diff(times))))
        return new, closest(times, np.interp(new, *knots)).tolist()

    def remade(value: object) -> object:
        if not isinstance(value, Series):
            return value
        times, rows = order(value.times)
        return Series(times, value.values[rows])

    def each(named: Mapping[str, Any]) -> dict[str, Any]:
        return {name: remade(value) for name, value in named.items()}

    return replace(
        episode,
        duration_s=length,
        cameras={name: _Reordered(it, *order(it.times)) for name, it in episode.cameras.items()},
        arms={name: replace(arm, **each(vars(arm))) for name, arm in episode.arms.items()},
        joints=each(episode.joints),
        commands=each(episode.commands),
    )


@dataclass(frozen=True, eq=False)
class _Reordered:
    footage: Footage
    times: Floats
    rows: list[int]

    def read(self, indices: Sequence[int]) -> Iterator[Frame]:
        for index in indices:
            (frame,) = self.footage.read([self.rows[index]])
            yield replace(frame, time_s=float(self.times[index]))
