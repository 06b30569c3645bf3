"""Each arm's events: the tracker's reading of its hand with hindsight, blocks and stalls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from kite_monitor.findings import Event, EventKind
from kite_monitor.tracking import RATE_HZ as RATE_HZ
from kite_monitor.tracking import ArmMoment, HandState, profile_for, track
from kite_monitor.tracking.hand import MOVING, STROKE
from roboretry_core.arrays import Floats
from roboretry_core.profile import Profile
from roboretry_core.sensing import ArmTrack, Episode, Series

GRIPPER_KINDS = frozenset(EventKind) - {EventKind.BLOCKED, EventKind.STALL}

_KINDS = {
    HandState.OPEN: EventKind.OPEN,
    HandState.CLOSED: EventKind.CLOSE,
    HandState.PINCHED: EventKind.CLOSE,
    HandState.HOLDING: EventKind.GRASP,
    HandState.EMPTY: EventKind.EMPTY_CLOSE,
    HandState.DROPPED: EventKind.DROP,
}
_UNSETTLED = 6
"""Moments before the end, in which a stroke may have begun that the tracker has yet to name."""
_SILENT_S = 0.5
_STALL_S = 1.5
_STILL_M, _STILL_RAD = 0.001, 0.003  # per sample
_BLOCKED_M = 0.008


def clock(duration_s: float) -> Floats:
    return np.arange(int(duration_s * RATE_HZ + 1e-6) + 1) / RATE_HZ


def resample(series: Series, times: Floats) -> Floats:
    """[times, columns], linearly interpolated."""
    columns = series.values.reshape(len(series.times), -1).T
    return np.column_stack([np.interp(times, series.times, column) for column in columns])


def covered(series: Series, times: Floats) -> NDArray[np.bool_]:
    """For each interval between `times`, whether the signal was alive during it."""
    after = np.searchsorted(series.times, times - _SILENT_S)
    alive = np.searchsorted(series.times, times + _SILENT_S, side="right") > after
    return alive[:-1] & alive[1:]


def find_events(episode: Episode, profile: Profile | None = None) -> dict[str, list[Event]]:
    """By arm, in time order."""
    arms = episode.arms or ({"arm": ArmTrack()} if episode.joints else {})
    named = profile is not None and profile.arms.keys() >= arms.keys()
    blind = replace(episode, cameras={})
    robot = profile_for(blind, profile if named else None).model_copy(update={"cameras": {}})
    moments = [now for now in track(blind, robot) if not now.segment]
    events = {}
    for name, arm in arms.items():
        found = _hand_events([now.arms[name] for now in moments]) + _motion_events(arm, episode)
        events[name] = [Event(index / RATE_HZ, kind, name) for index, kind in sorted(found)]
    return events


def _hand_events(moments: Sequence[ArmMoment]) -> list[tuple[int, EventKind]]:
    """One for each stroke, dated by its start and named by how the hand fared afterwards."""
    holds = list(dict.fromkeys(it.hold for it in moments if it.hold.state in _KINDS))
    strokes = {round(it.since_s * RATE_HZ): _KINDS[it.state] for it in holds[1:]}
    for earlier, later in pairwise(sorted(strokes)):
        if strokes[later] is EventKind.DROP:
            strokes[earlier] = EventKind.GRASP  # However thin, there was something to lose.
        elif (strokes[earlier], strokes[later]) == (EventKind.GRASP, EventKind.EMPTY_CLOSE):
            strokes[earlier] = EventKind.CLOSE  # It was closing in stages.
    return [*strokes.items(), *_unfinished_stroke(moments, max(strokes, default=0))]


def _unfinished_stroke(moments: Sequence[ArmMoment], after: int) -> list[tuple[int, EventKind]]:
    """A closing that the attempt's end cut short, or an opening whose command came too late."""
    first = max(len(moments) - _UNSETTLED, after)
    openings = [it.opening for it in moments[first:] if it.opening is not None]
    if len(openings) < max(len(moments) - first, 2):
        return []
    steps = np.diff(openings)
    if moments[-1].hold.closed:
        return [(len(moments) - 1, EventKind.OPEN)] if steps[-1] > STROKE else []
    if max(openings) - openings[-1] > STROKE and (steps[-2:] < -MOVING).any():
        return [(first + runs(steps < -MOVING)[-1][0] + 1, EventKind.CLOSE)]
    return []


def _motion_events(arm: ArmTrack, episode: Episode) -> list[tuple[int, EventKind]]:
    times = clock(episode.duration_s)
    moving, known = _motion(arm.tool, episode.joints.values(), times)
    found: list[tuple[int, EventKind]] = []
    if arm.gripper:
        moving = moving | (np.abs(np.diff(resample(arm.gripper, times)[:, 0])) > MOVING)
    if arm.tool and arm.actions and covered(arm.tool, times).all():
        found += _blocked(resample(arm.tool, times)[:, :3], arm.actions, times)
    found += [
        (start, EventKind.STALL)
        for start, end in runs(known & ~moving)
        if end - start >= _STALL_S * RATE_HZ and (start > 0 or end == len(moving))
    ]
    return found


def _motion(
    tool: Series | None, joints: Iterable[Series], times: Floats
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Per interval: whether the arm moved, and whether any sensor could have told.

    The tool's pose tells, and where that is silent, all the joints together do.
    """
    moving, silent = np.zeros((2, len(times) - 1), bool)
    joints = list(joints)
    for series in joints:
        unwrapped = Series(series.times, np.unwrap(series.values))
        moving |= np.abs(np.diff(resample(unwrapped, times)[:, 0])) > _STILL_RAD
        silent |= ~covered(series, times)
    known = ~silent & bool(joints)
    if tool:
        poses, seen = resample(tool, times), covered(tool, times)
        shifted = np.linalg.norm(np.diff(poses[:, :3], axis=0), axis=1) > _STILL_M
        turned = np.abs(np.diff(np.abs(poses[:, 3:]), axis=0)).max(1) > _STILL_RAD
        moving, known = np.where(seen, shifted | turned, moving), known | seen
    return moving, known


def _blocked(path: Floats, actions: Series, times: Floats) -> Iterator[tuple[int, EventKind]]:
    """Stretches in which the tool fell well behind what it was told."""
    told = np.vstack([np.zeros(3), np.cumsum(actions.values[:, :3], axis=0)])
    asked = np.diff(told[np.searchsorted(actions.times, times - 1e-6)], axis=0)
    wanted = np.linalg.norm(asked, axis=1)
    lost = wanted - np.linalg.norm(np.diff(path, axis=0), axis=1)
    for start, end in runs(lost > 0.5 * wanted + 1e-4):
        if lost[start:end].sum() > _BLOCKED_M:
            yield start + 1, EventKind.BLOCKED


def runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The start and the end, which is excluded, of each run of true values."""
    edges = np.flatnonzero(np.diff(np.concatenate([[0], flags, [0]]))).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
