"""Tells when a set of successes is really two, as when tasks were mixed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from kite_monitor.task.learning import Lesson
from kite_monitor.task.trajectory import Trajectory

_POINTS, _FEWEST, _MOST = 10, 3, 500
_APART = 2.5
"""How many times further the groups must be from each other than their members are."""


def two_groups(lesson: Lesson, trajectories: Sequence[Trajectory]) -> list[int]:
    """The successes of the smaller group, or none. Scenes that vary evenly make no groups."""
    channel, ways = lesson.model.channels[0], []
    for trajectory, path in zip(trajectories[:_MOST], lesson.paths, strict=False):
        rows = trajectory.channels[channel.name]
        stages = np.linspace(0, len(channel.centres) - 1, _POINTS)
        moments = np.searchsorted(np.maximum.accumulate(path), stages)
        ways.append(channel.spread_out(rows.vectors[rows.latest(moments)]).ravel())
    distances = pdist(np.array(ways))
    groups = fcluster(linkage(distances, "ward"), 2, "maxclust")
    smaller = groups == (1 if np.mean(groups == 1) < 0.5 else 2)
    if smaller.sum() < _FEWEST:
        return []
    across = squareform(np.not_equal.outer(smaller, smaller), checks=False)
    apart = np.median(distances[across]) > _APART * np.median(distances[~across])
    return np.flatnonzero(smaller).tolist() if apart else []
