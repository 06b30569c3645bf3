"""A success's path, moved to where its places are in another scene."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from kite_monitor.locating.paths import Path
from kite_monitor.locating.places import Example, Places, Target
from roboretry_core.arrays import Floats

Tracks = dict[str, Floats]
"""By arm, [samples, 9] as `Example.tracks` are."""

_STRAIGHT_IN_M = 0.08
"""The last of the way to a place moves as one piece with it, so that the tool comes in alike."""


def shift_m(places: Places, example: Example, targets: Sequence[Target | None]) -> float:
    """How much the example's path would have to be bent between its places."""
    shifts = [
        target.position - example.tracks[place.arm][sample, :3]
        for place, sample, target in zip(places.places, example.samples, targets, strict=True)
        if target
    ]
    return float(np.linalg.norm(np.diff(shifts, axis=0), axis=1).sum()) if shifts[1:] else 0.0


def moved(places: Places, example: Example, targets: Sequence[Target | None]) -> Tracks:
    """A place with no target moves as the one before it does."""
    tracks = {}
    for arm, track in example.tracks.items():
        path, result, since = example.paths[arm], track, 0
        for place, sample, target in zip(places.places, example.samples, targets, strict=True):
            if place.arm != arm:
                continue
            if target:
                # A success that doubled back may have passed this place before the last one.
                share = _blend(path, min(since, sample), sample, place.kind == "end")
                result = _mixed(result, _rigid(track, path, sample, target), share)
            since = sample
        tracks[arm] = result
    return tracks


def _rigid(track: Floats, path: Path, sample: int, target: Target) -> Floats:
    angle = 0.0 if target.heading is None else target.heading - path.headings[sample]
    turn = Rotation.from_euler("z", angle)
    positions = target.position + turn.apply(path.positions - path.positions[sample])
    quaternions = (turn * Rotation.from_quat(path.quaternions)).as_quat()
    return np.hstack([positions, quaternions, track[:, 7:]])


def _blend(path: Path, since: int, until: int, ends: bool) -> Floats:
    """From 0 to 1 between two places, by level travel: lifts and descents stay upright."""
    steps = np.linalg.norm(np.diff(path.positions, axis=0) * [1, 1, 0.1], axis=1)
    travel = np.append(0, steps.cumsum())
    left = np.linalg.norm(path.positions[since : until + 1] - path.positions[until], axis=1)
    full = until if ends else since + int((left <= min(_STRAIGHT_IN_M, left.max() / 2)).argmax())
    return np.asarray(((travel - travel[since]) / (travel[full] - travel[since] + 1e-9)).clip(0, 1))


def _mixed(one: Floats, other: Floats, share: Floats) -> Floats:
    start, end = Rotation.from_quat(one[:, 3:7]), Rotation.from_quat(other[:, 3:7])
    turned = Rotation.from_rotvec((end * start.inv()).as_rotvec() * share[:, None]) * start
    mixed = one + share[:, None] * (other - one)
    mixed[:, 3:7] = turned.as_quat()
    return np.asarray(mixed)
