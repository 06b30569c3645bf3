"""Groups a task's stages into steps, each of which ends in something that a person would name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
from pydantic import NonNegativeInt

from kite_monitor.task.body import CLOSED, JOINT, OPENING, POSITION, Column
from kite_monitor.task.channel import Channel, Labelled
from kite_monitor.task.stored import Jpeg
from kite_monitor.task.trajectory import STATE, Trajectory
from kite_monitor.tracking import RATE_HZ
from roboretry_core.arrays import Floats, Ints
from roboretry_core.config import Section

Kind = Literal["close", "open", "turn", "rest", "view", "end"]
MOSTLY = 0.7
"""What this share of the successes does is taken to be part of the task."""
_APART = 3
"""Stages between two steps' ends, unless a gripper ends both."""
_TURNS_ROUND, _STILL, _NEW_VIEW = -0.2, 0.05, 1.5
"""A cosine; a share of the top speed; and a change against the median stage's."""
_NAMES: Mapping[Kind, tuple[str, str]] = {
    "close": ("reach and close the {}gripper",) * 2,
    "open": ("open the {}gripper", "carry, and open the {}gripper"),
    "turn": ("move until the {}arm turns round", "carry until the {}arm turns round"),
    "rest": ("move and pause", "carry and pause"),
    "view": ("go on until the view changes",) * 2,
    "end": ("finish", "finish with the gripper closed"),
}
"""With every hand open, and with one closed."""


class Step(Section):
    kind: Kind
    """What ends it."""
    arm: str = ""
    name: str
    last_stage: NonNegativeInt
    picture: Jpeg | None = None
    """The main view of a typical success, as the step ends."""


def hand_shares(trajectories: Sequence[Trajectory], paths: Sequence[Ints], kind: str) -> Floats:
    """[stages, arms]: the share of successes whose hand is closed, or holding, at each stage."""
    count = int(max(it.max() for it in paths)) + 1
    if not any(it.kind == kind for it in trajectories[0].columns):
        return np.zeros((count, 0))
    stages = [
        path[it.channels[STATE].moments] for it, path in zip(trajectories, paths, strict=True)
    ]
    rows = Labelled.of([np.column_stack([*it.hands(kind).values()]) for it in trajectories], stages)
    return np.asarray(rows.shares(count) @ rows.vectors)


def find_steps(
    trajectories: Sequence[Trajectory],
    paths: Sequence[Ints],
    channels: Sequence[Channel],
    typical: int,
) -> list[Step]:
    """`typical` is the success that lends its pictures."""
    closed = hand_shares(trajectories, paths, CLOSED)
    count, arms = len(closed), [it.arm for it in trajectories[0].columns if it.kind == CLOSED]
    ends: dict[int, tuple[Kind, str]] = {}
    for stage, kind, arm in _strokes(closed, arms):
        ends.setdefault(stage, (kind, arm))
    ends[count - 1] = "end", ""
    for stage, kind, arm in _other_ends(trajectories, paths, channels):
        if min(abs(stage - it) for it in (-1, *ends)) >= _APART:
            ends[stage] = kind, arm
    view = next((it for it in trajectories[typical].channels.values() if it.jpegs), None)
    steps = []
    for stage, (kind, arm) in sorted(ends.items()):
        name = _NAMES[kind][bool((closed[stage] > 0.5).any())].format(f"{arm} " * (len(arms) > 1))
        moment = np.flatnonzero(paths[typical] <= stage).max(initial=0, keepdims=True)
        picture = view.jpegs[view.latest(moment + _APART)[0]] if view else None
        steps.append(Step(kind=kind, arm=arm, name=name, last_stage=stage, picture=picture))
    return steps


def _strokes(closed: Floats, arms: Sequence[str]) -> Iterator[tuple[int, Kind, str]]:
    for arm, shares in zip(arms, closed.T, strict=True):
        is_closed = shares[0] > 0.5
        for stage, share in enumerate(shares[1:]):
            if (1 - share if is_closed else share) > MOSTLY:
                is_closed = not is_closed
                yield stage, "close" if is_closed else "open", arm


def _other_ends(
    trajectories: Sequence[Trajectory], paths: Sequence[Ints], channels: Sequence[Channel]
) -> Iterator[tuple[int, Kind, str]]:
    """The plainest first."""
    first, columns = channels[0], trajectories[0].columns
    if first.name != STATE:
        changes = np.linalg.norm(np.diff(first.centres, axis=0), axis=1)
        for stage in np.argsort(-changes):
            if changes[stage] > _NEW_VIEW * np.median(changes):
                yield int(stage), "view", ""
        return
    for arm in dict.fromkeys(it.arm for it in columns):
        own = [
            at for at, it in enumerate(columns) if it.arm == arm and it.kind in (POSITION, JOINT)
        ]
        legs = first.usual[2:, own] - first.usual[:-2, own]
        lengths = np.linalg.norm(legs, axis=1) + 1e-9
        cosines = (legs[:-2] * legs[2:]).sum(1) / (lengths[:-2] * lengths[2:])
        long = np.minimum(lengths[:-2], lengths[2:]) > lengths.max() / 5
        for at in np.argsort(cosines):
            if cosines[at] < _TURNS_ROUND and long[at]:
                yield int(at) + 2, "turn", arm
    stays = []
    for trajectory, path in zip(trajectories, paths, strict=True):
        rows = trajectory.channels[STATE]
        speeds = np.abs(np.diff(first.spread_out(rows.vectors), axis=0)) @ _moving(columns)
        still = speeds <= _STILL * np.quantile(speeds, 0.9)
        stays.append(np.bincount(path[rows.moments[1:]], still, len(first.centres)))
    for stage in np.flatnonzero(np.median(stays, 0) >= RATE_HZ):
        yield int(stage), "rest", ""


def _moving(columns: Sequence[Column]) -> Floats:
    return np.array([it.kind in (POSITION, JOINT, OPENING) for it in columns], float)
