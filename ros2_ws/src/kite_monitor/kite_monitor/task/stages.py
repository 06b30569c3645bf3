"""Lays successes side by side, as one sequence of short stages that each passes at its own pace."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from kite_monitor.task.body import AXES, JOINT, OPENING, POSITION
from kite_monitor.task.channel import Channel, Labelled, principal_components, state_scale
from kite_monitor.task.pictures import PLAIN, Encoder
from kite_monitor.task.trajectory import STATE, Trajectory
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
_RECENT = 30
"""A place is new unless one of so many readings before was there, as when an arm hunts."""


@cache
def moves(count: int) -> Floats:
    """[from, to]: the cost of a change of stage. Staying costs nothing, so no clock is in it."""
    back = np.subtract.outer(np.arange(count), np.arange(count))
    return np.where(back < -1, LEAP, np.clip(_BACK * back, 0, _FAR_BACK))


def costs_of(channels: Sequence[Channel], trajectory: Trajectory) -> Floats:
    """[moments, stages]. A channel's reading stands until its next."""
    moments = np.arange(trajectory.length)
    costs = np.zeros((trajectory.length, len(channels[0].centres)))
    for channel in channels:
        if rows := trajectory.channels.get(channel.name):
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
    trajectories: Sequence[Trajectory],
    paths: Sequence[Ints],
    encoders: Mapping[str, Encoder | None],
) -> list[Channel]:
    """`encoders` names the channels, with None for the state."""
    count, channels = int(max(it.max() for it in paths)) + 1, []
    for name, encoder in encoders.items():
        pairs = [(it.channels[name], path) for it, path in zip(trajectories, paths, strict=True)]
        pairs = pairs[:: len(pairs) // _MOST_FITTED + 1]
        rows = Labelled.of(
            [it.vectors for it, _ in pairs], [path[it.moments] for it, path in pairs]
        )
        channels.append(Channel.fit(name, encoder, rows, count, trajectories[0].columns))
    return channels


def align(trajectories: Sequence[Trajectory]) -> list[Ints]:
    """Each success's stage at each moment: at first by the way travelled, then by likeness."""
    encoders = {name: None if name == STATE else PLAIN for name in trajectories[0].channels}
    strides = _strides(trajectories)
    moving = np.quantile([np.count_nonzero(it) for it in strides], 0.1)
    count = int(np.clip(moving // (2 if STATE in encoders else LOOK_EVERY), _FEWEST, _MOST))
    ways = [np.cumsum(it + 1e-9) / np.sum(it + 1e-9) for it in strides]
    paths = [np.minimum((it * count).astype(int), count - 1) for it in ways]
    # Each half is laid along the other. A success that had a say would keep its own mistakes.
    for half in (0, 1) * _ROUNDS:
        channels = fit_channels(trajectories[1 - half :: 2], paths[1 - half :: 2], encoders)
        for at in range(half, len(trajectories), 2):
            path = best_path(costs_of(channels, trajectories[at]), finished=True)
            paths[at] = np.where(ways[at] > _ARRIVED, count - 1, path)
    return paths


def _strides(trajectories: Sequence[Trajectory]) -> list[Floats]:
    """How much new ground each success covers at each moment: by its state, or its first camera."""
    name = STATE if STATE in trajectories[0].channels else next(iter(trajectories[0].channels))
    pooled = np.vstack([it.channels[name].vectors for it in trajectories])
    if name == STATE:
        columns = trajectories[0].columns
        smooth = np.array([it.kind in (POSITION, AXES, JOINT, OPENING) for it in columns])
        basis: Floats = np.diag(smooth / state_scale(pooled, columns))
    else:
        basis = principal_components(pooled)
    speeds = []
    for trajectory in trajectories:
        rows = trajectory.channels[name]
        points = rows.vectors @ basis
        steps = np.zeros(len(points))
        for at in range(1, len(points)):
            steps[at] = np.linalg.norm(points[max(at - _RECENT, 0) : at] - points[at], axis=1).min()
        speeds.append(steps[rows.latest(np.arange(trajectory.length))])
    top = float(np.quantile(np.concatenate(speeds), 0.9))
    return [np.clip(it - _JITTER * top, 0, 2 * top + 1e-6) for it in speeds]
