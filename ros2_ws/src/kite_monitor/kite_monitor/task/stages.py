"""Lays successes side by side, as one sequence of short stages that each passes at its own pace."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from kite_monitor.task.channel import Channel, Labelled, principal_components, state_scale
from kite_monitor.task.pictures import PLAIN, Encoder
from kite_monitor.task.sample import STATE, Sample
from kite_monitor.tracking import LOOK_EVERY
from roboretry_core.arrays import Floats, Ints

_FEWEST, _MOST = 4, 20
_ROUNDS = 3
_MOST_FITTED = 200
"""More successes than this add time, and nothing else."""
_BACK, _FAR_BACK = 3.0, 25.0
"""The cost of going back by one stage, and the most that going back costs."""
LEAP = 60.0
"""The cost of skipping stages: only lasting evidence outweighs it."""
_JITTER = 0.15
"""The share of a usual top speed that is put down to noise."""
_ARRIVED = 0.97


@cache
def moves(count: int) -> Floats:
    """[from, to]: the cost of a change of stage. Staying costs nothing, so no clock is in it."""
    back = np.subtract.outer(np.arange(count), np.arange(count))
    return np.where(back < -1, LEAP, np.clip(_BACK * back, 0, _FAR_BACK))


def costs_of(channels: Sequence[Channel], sample: Sample) -> Floats:
    """[moments, stages]. A channel's reading stands until its next."""
    moments = np.arange(sample.length)
    costs = np.zeros((sample.length, len(channels[0].centres)))
    for channel in channels:
        if rows := sample.channels.get(channel.name):
            costs += channel.costs(rows.vectors)[rows.latest(moments)]
    return costs


def best_path(costs: Floats, *, finished: bool = False) -> Ints:
    """The stage at each moment, with hindsight. A `finished` attempt ends in the last."""
    count = costs.shape[1]
    total, came = moves(count)[0], np.zeros(costs.shape, int)
    for index, row in enumerate(costs):
        ways = total[:, None] + moves(count)
        came[index], total = ways.argmin(0), ways.min(0) + row
    path = np.full(len(costs), count - 1 if finished else total.argmin())
    for index in range(len(costs) - 1, 0, -1):
        path[index - 1] = came[index, path[index]]
    return path


def fit_channels(
    samples: Sequence[Sample], paths: Sequence[Ints], encoders: Mapping[str, Encoder | None]
) -> list[Channel]:
    """`encoders` names the channels, with None for the state."""
    count, channels = int(max(it.max() for it in paths)) + 1, []
    for name, encoder in encoders.items():
        pairs = [(it.channels[name], path) for it, path in zip(samples, paths, strict=True)]
        pairs = pairs[:: len(pairs) // _MOST_FITTED + 1]
        rows = Labelled.of(
            [it.vectors for it, _ in pairs], [path[it.moments] for it, path in pairs]
        )
        if encoder is None:
            scale = state_scale(rows.vectors, samples[0].columns)
            channels.append(Channel.of_state(name, rows, count, scale))
        else:
            channels.append(Channel.of_camera(name, encoder, rows, count))
    return channels


def align(samples: Sequence[Sample]) -> list[Ints]:
    """Each success's stage at each moment: at first by the way travelled, then by likeness."""
    encoders = {name: None if name == STATE else PLAIN for name in samples[0].channels}
    strides = _strides(samples)
    moving = np.quantile([np.count_nonzero(it) for it in strides], 0.1)
    count = int(np.clip(moving // (2 if STATE in encoders else LOOK_EVERY), _FEWEST, _MOST))
    ways = [np.cumsum(it + 1e-9) / np.sum(it + 1e-9) for it in strides]
    paths = [np.minimum((it * count).astype(int), count - 1) for it in ways]
    for _ in range(_ROUNDS):
        channels = fit_channels(samples, paths, encoders)
        paths = [best_path(costs_of(channels, it), finished=True) for it in samples]
        paths = [
            np.where(way > _ARRIVED, count - 1, it) for way, it in zip(ways, paths, strict=True)
        ]
    return paths


def _strides(samples: Sequence[Sample]) -> list[Floats]:
    """How far each success moves at each moment: by its state, or else by its first camera."""
    name = STATE if STATE in samples[0].channels else next(iter(samples[0].channels))
    pooled = np.vstack([it.channels[name].vectors for it in samples])
    if name == STATE:
        basis: Floats = np.diag(1 / state_scale(pooled, samples[0].columns))
    else:
        basis = principal_components(pooled)
    speeds = []
    for sample in samples:
        rows = sample.channels[name]
        points = rows.vectors @ basis
        steps = np.linalg.norm(np.diff(points, axis=0, append=points[-1:]), axis=1)
        speeds.append(steps[rows.latest(np.arange(sample.length) - 1)])
    top = float(np.quantile(np.concatenate(speeds), 0.9))
    return [np.clip(it - _JITTER * top, 0, 2 * top + 1e-6) for it in speeds]
