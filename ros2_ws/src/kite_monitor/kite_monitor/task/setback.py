"""When an attempt that was not done first went wrong, and in what way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter1d

from kite_monitor.task.body import CLOSED, HOLDING, OPENING
from kite_monitor.task.model import TaskModel
from kite_monitor.task.steps import MOSTLY
from kite_monitor.task.trajectory import STATE, Trajectory
from kite_monitor.tracking import LOOK_EVERY, RATE_HZ
from kite_monitor.tracking.moment import Standing
from roboretry_core.arrays import Floats, Ints

_SOON = 2
"""Stages."""
_BEFORE = 4
"""Moments by which the hand's reading trails its stroke."""
_CREEPS, _AS_FAR, _STILL = 0.02, 0.1, 0.5
"""Shares of the way from the stage before to the stage after."""
_PARTED = 0.2
"""The share of its range by which a hand opens to let go. Fingers shift by less as they hold."""
_STRAYS = 2.5
"""Standard deviations by which an attempt is odder from some moment on than it was before."""


class Way(str, Enum):
    MISSED = "missed"
    """A hand closed on nothing, where those of the successes hold something."""
    DROPPED = "dropped"
    LET_GO = "let_go"
    """A hand opened, where those of the successes stay closed."""
    WRONG_PLACE = "wrong_place"
    """It left the successes' path with a load."""
    STRAYED = "strayed"
    STOPPED = "stopped"
    TURNED_BACK = "turned_back"
    STUCK = "stuck"
    """It kept moving, and got no further."""
    UNLIKE_END = "unlike_end"
    """It passed every stage, and did not end as successes do."""


class Setback(NamedTuple):
    moment: int
    way: Way
    arm: str = ""


def find_setback(
    model: TaskModel, trajectory: Trajectory, path: Ints, standings: Sequence[Standing]
) -> Setback:
    """The earliest that was not made good. What the hand did counts before what followed it."""
    first = _frontier(model, trajectory, path)
    oddness = np.array([it.oddness for it in standings])
    rise = oddness[first.moment :].mean() - np.median(oddness[: first.moment + 1])
    if first.way is Way.STOPPED and rise > _STRAYS / 2:
        first = _with_load(model, trajectory, path, first.moment) or first
    strayed = _strayed(model, trajectory, path, oddness)
    # An arm that stops or turns back soon looks odd too, but then that is the plainer account.
    if strayed and strayed.moment < first.moment + _BEFORE - RATE_HZ * (strayed.way is Way.STRAYED):
        first = strayed
    by_hand = min(_by_hands(model, trajectory, path), default=None)
    later = _BEFORE if first.way in (Way.TURNED_BACK, Way.WRONG_PLACE) else 2 * RATE_HZ
    return by_hand if by_hand and by_hand.moment <= first.moment + later else first


def _hands(trajectory: Trajectory, kind: str) -> dict[str, Floats]:
    """By arm, its column of this kind at each moment."""
    if (rows := trajectory.channels.get(STATE)) is None:
        return {}
    latest = rows.latest(np.arange(trajectory.length))
    return {arm: it[latest] for arm, it in trajectory.hands(kind).items()}


def _by_hands(model: TaskModel, trajectory: Trajectory, path: Ints) -> Iterator[Setback]:
    holdings, openings = _hands(trajectory, HOLDING), _hands(trajectory, OPENING)
    for at, (arm, closed) in enumerate(_hands(trajectory, CLOSED).items()):
        wanted, opening = model.closed[:, at] > MOSTLY, openings[arm]
        narrowest = _narrowest(model, trajectory, arm, wanted)
        felt = model.holding[:, at].max() > MOSTLY
        has = (holdings[arm] if felt else closed) * (opening > narrowest)
        # Fingers pass through a thing's width on their way to closing on nothing.
        has = minimum_filter1d(has, _BEFORE, mode="nearest", origin=-_BEFORE // 2)
        if not has.any() and (felt or narrowest > 0):
            for moment in np.flatnonzero(np.diff(closed) > 0) + 1:
                if wanted[max(path[moment] - _SOON, 0) : path[moment] + 3 * _SOON].any():
                    way = Way.LET_GO if opening[moment:].min() > narrowest > 0 else Way.MISSED
                    yield Setback(max(int(moment) - _BEFORE, 0), way, arm)
                    break
        elif has.any() and not has[-1]:
            lost = min(int(np.flatnonzero(has)[-1]) + _BEFORE, len(has) - 1)
            stage = path[max(lost - _BEFORE, 0)]
            due = wanted[min(stage + _SOON, len(wanted) - 1)] and path[:lost].max() <= stage + _SOON
            parted = opening[lost:].max() - opening[max(lost - _BEFORE, 0)] > _PARTED
            if due and (closed[lost] or parted):
                yield Setback(lost - 1, Way.DROPPED if closed[lost] else Way.LET_GO, arm)


def _narrowest(
    model: TaskModel, trajectory: Trajectory, arm: str, wanted: NDArray[np.bool_]
) -> float:
    """An opening under which the hand has lost what successes hold, whatever its range is."""
    if not wanted.any():
        return -np.inf
    state, column = model.channels[0], [it[:2] for it in trajectory.columns].index((OPENING, arm))
    usual, scatter = state.usual[wanted, column], state.scatter[wanted, column]
    bound = float(np.minimum(usual / 2, usual - 2 * scatter).min())
    return bound if bound > 0 else -np.inf


def _frontier(model: TaskModel, trajectory: Trajectory, path: Ints) -> Setback:
    """When it first got about as far along the successes as it ever did."""
    channel = next(it for it in model.channels if it.name in trajectory.channels)
    rows, furthest, last = trajectory.channels[channel.name], int(path.max()), len(model.closed) - 1
    points = (rows.vectors @ channel.basis)[rows.latest(np.arange(trajectory.length))]
    leg = channel.centres[min(furthest + 1, last)] - channel.centres[max(furthest - 1, 0)]
    along = np.where(path >= furthest - 1, points @ leg / (leg @ leg + 1e-9), -np.inf)
    moment = int(np.argmax(along >= along.max() - _AS_FAR))
    while (ahead := along[moment : moment + LOOK_EVERY + 1]).max() > along[moment] + _CREEPS:
        moment += int(ahead.argmax())
    roams = np.linalg.norm(points[moment:] - points[moment], axis=1).max()
    if furthest == last:
        return Setback(moment, Way.UNLIKE_END)
    if roams < _STILL * np.linalg.norm(leg):
        since = channel.spread_out(rows.vectors[rows.latest(np.arange(moment, trajectory.length))])
        ahead = since[np.minimum(np.arange(len(since)) + RATE_HZ, len(since) - 1)]
        moves = np.linalg.norm(ahead - since, axis=1)
        sways = moves[len(moves) // 2 :].max()
        return Setback(moment + int(np.argmax(moves <= 1.5 * sways)), Way.STOPPED)
    rest = path[moment:]
    keeps_back = rest[len(rest) // 2 :].max() <= furthest - _SOON
    return Setback(moment, Way.TURNED_BACK if keeps_back else Way.STUCK)


def _strayed(
    model: TaskModel, trajectory: Trajectory, path: Ints, oddness: Floats
) -> Setback | None:
    """A scene that is odd from the start is no setback, so only a rise counts."""
    oddness = np.clip(oddness, 0, 3 * _STRAYS)
    before = np.arange(1, len(oddness))
    sums, after = np.cumsum(oddness)[:-1], before[::-1]
    rises = (oddness.sum() - sums) / after - sums / before
    if not len(rises):
        return None
    moment = int(np.argmax(rises * np.sqrt(before * after)))
    if rises[moment] < _STRAYS:
        return None
    return _with_load(model, trajectory, path, moment) or Setback(moment, Way.STRAYED)


def _with_load(model: TaskModel, trajectory: Trajectory, path: Ints, moment: int) -> Setback | None:
    for at, (arm, closed) in enumerate(_hands(trajectory, CLOSED).items()):
        if closed[moment] and model.closed[path[moment], at] > MOSTLY:
            return Setback(moment, Way.WRONG_PLACE, arm)
    return None
