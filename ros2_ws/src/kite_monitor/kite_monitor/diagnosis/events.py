"""Gripper and motion events of one arm, from joints and commands."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from kite_monitor.findings import Event, EventKind
from roboretry_core.arrays import Floats
from roboretry_core.sensing import ArmTrack, Episode, Series

RATE_HZ = 10
"""Signals are resampled to this, so that thresholds mean the same at any sensor rate."""
GRIPPER_KINDS = frozenset(EventKind) - {EventKind.BLOCKED, EventKind.STALL}

_GRIPPER_MOVING = 0.015  # of its range, per sample
_GRIPPER_STROKE = 0.06  # the least travel that counts as opening or closing
_SILENT_S = 0.5
_HOLD_S = 0.3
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


def find_events(name: str, arm: ArmTrack, episode: Episode, empty_below: float) -> list[Event]:
    """In time order. `empty_below` is the opening under which the gripper holds nothing."""
    times = clock(episode.duration_s)
    moving, known = _motion(arm.tool, episode.joints.values(), times)
    found: list[tuple[int, EventKind]] = []
    if arm.gripper:
        opening = resample(arm.gripper, times)[:, 0]
        taken = 0
        for index, kind in _gripper_events(opening, empty_below, arm.gripper_calibrated):
            # Fingers that meet while the arm has not stirred were closing in stages.
            staged = kind is EventKind.DROP and (known & ~moving)[taken:index].all()
            found.append((index, EventKind.EMPTY_CLOSE if staged else kind))
            taken = index
        moving = moving | (np.abs(np.diff(opening)) > _GRIPPER_MOVING)
    if arm.tool and arm.actions and covered(arm.tool, times).all():
        found += _blocked(resample(arm.tool, times)[:, :3], arm.actions, times)
    found += [
        (start, EventKind.STALL)
        for start, end in runs(known & ~moving)
        if end - start >= _STALL_S * RATE_HZ and (start > 0 or end == len(moving))
    ]
    return [Event(float(times[index]), kind, name) for index, kind in sorted(found)]


def _motion(
    tool: Series | None, joints: Iterable[Series], times: Floats
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Per interval: whether the arm moved, and whether any sensor could have told.

    The tool's pose tells, and where that is silent, all the joints together do.
    """
    moving, silent = np.zeros((2, len(times) - 1), bool)
    joints = list(joints)
    for series in joints:
        moving |= np.abs(np.diff(resample(series, times)[:, 0])) > _STILL_RAD
        silent |= ~covered(series, times)
    known = ~silent & bool(joints)
    if tool:
        poses, seen = resample(tool, times), covered(tool, times)
        shifted = np.linalg.norm(np.diff(poses[:, :3], axis=0), axis=1) > _STILL_M
        turned = np.abs(np.diff(np.abs(poses[:, 3:]), axis=0)).max(1) > _STILL_RAD
        moving, known = np.where(seen, shifted | turned, moving), known | seen
    return moving, known


def _gripper_events(
    opening: Floats, empty_below: float, calibrated: bool
) -> Iterator[tuple[int, EventKind]]:
    """Each stroke is dated by its first sample in motion, and named by where it ends."""
    speed = np.diff(opening)
    strokes = sorted([*runs(speed < -_GRIPPER_MOVING), *runs(speed > _GRIPPER_MOVING)])
    holding = False
    for (start, end), (following, _) in zip(strokes, [*strokes[1:], (np.inf, 0)], strict=False):
        travel = opening[end] - opening[start]
        shut = opening[end : end + 2].min() < empty_below
        if travel > _GRIPPER_STROKE:
            holding = False
            yield start + 1, EventKind.OPEN
        elif holding:
            if shut and travel < 0:
                holding = False
                yield start + 1, EventKind.DROP
        elif travel < -_GRIPPER_STROKE:
            if calibrated and shut:
                yield start + 1, EventKind.EMPTY_CLOSE
            elif not calibrated or end == len(speed):
                yield start + 1, EventKind.CLOSE
            elif following - end >= _HOLD_S * RATE_HZ or opening[end:].min() >= empty_below:
                holding = True
                yield start + 1, EventKind.GRASP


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
