"""Which of an arm's columns is its gripper, and which of its values are closed and open."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roboretry_core.messages.joints import is_finger
from roboretry_core.recordings.datasets.units import Extent, alike, is_position, words
from roboretry_core.sensing import Series

_HAND = re.compile(r"index|middle|(?<![a-z])ring|pinky|little")
_CLOSES_UPWARDS = re.compile(r"robotiq|knuckle|clos")
_OPENS_UPWARDS = re.compile(r"width|open")
_ROBOTS_CLOSE_UPWARDS = re.compile(r"droid|robotiq")
_ROBOTS_OPEN_UPWARDS = re.compile(r"so_?10[01]|so_follower|koch|lekiwi|aloha|inspire")
_MOTORS = {r"so_?10[01]|so_follower|koch": 6, r"aloha": 7}
"""In an arm of each of these robots. The last is the gripper."""
STILL = 0.02
"""A gripper whose values differ by less than this share of their size was not used."""
_SLACK = 0.2
"""How far a share from 0 to 1 may overshoot, where a gripper is a little off its calibration."""


@dataclass(frozen=True)
class Opening:
    """A gripper's column, or the fingers of a hand, whose mean stands for it."""

    columns: tuple[str, ...]
    closed: float
    open: float
    why: str = ""
    """What told closed from open."""

    def of(self, stored: Mapping[str, Series]) -> Series | None:
        """From 0 (closed) to 1 (open)."""
        if not all(name in stored for name in self.columns):
            return None
        times = stored[self.columns[0]].times
        parts = [np.interp(times, stored[it].times, stored[it].values) for it in self.columns]
        return Series(times, (np.mean(parts, axis=0) - self.closed) / (self.open - self.closed))

    def __str__(self) -> str:
        name = (
            self.columns[0]
            if len(self.columns) == 1
            else f"the mean of {len(self.columns)} fingers"
        )
        return f"{name}, closed at {self.closed:.4g} and open at {self.open:.4g}"


def is_gripper(name: str) -> bool:
    return is_finger(name) or bool(_HAND.search(words(name))) or "thumb" in words(name)


def find(names: Sequence[str], extents: Mapping[str, Extent], robot: str) -> tuple[str, ...]:
    """Among one arm's columns: by name, by the robot's kind, or as a last that only switches."""
    names = [name for name in names if is_position(name)]
    if len(fingers := [it for it in names if _HAND.search(words(it))]) > 1:
        return tuple(fingers)
    if named := [it for it in names if is_finger(it)]:
        return (max(named, key=lambda it: extents[it].high > extents[it].low),)
    if any(re.search(kind, robot) and len(names) == count for kind, count in _MOTORS.items()):
        return (names[-1],)
    last = extents[names[-1]] if len(names) > 3 else None
    return (names[-1],) if last and last.two_valued and last.low < last.high else ()


def openings(
    measured: Mapping[str, Extent], commanded: Mapping[str, Extent], robot: str
) -> tuple[Opening | None, Opening | None]:
    """Of the state and of the action. They share one range if they are in one unit."""
    state, action = _mean(measured), _mean(commanded)
    if state and action and _one_unit(state, action):
        both = replace(state, low=min(state.low, action.low), high=max(state.high, action.high))
        shared = _opening(tuple(measured), both, robot)
        if shared and not _CLOSES_UPWARDS.search(words(next(iter(commanded)))):
            return shared, replace(shared, columns=tuple(commanded))
    return (
        _opening(tuple(measured), state, robot) if state else None,
        _opening(tuple(commanded), action, robot) if action else None,
    )


def _mean(extents: Mapping[str, Extent]) -> Extent | None:
    if not extents:
        return None
    low, high, start = np.mean([(it.low, it.high, it.start) for it in extents.values()], axis=0)
    return Extent(float(low), float(high), firsts=[float(start)])


def _one_unit(state: Extent, action: Extent) -> bool:
    """Also that they run the same way, so that both start on the same side."""
    travel = max(state.high, action.high) - min(state.low, action.low)
    return alike([state], [action]) and abs(state.start - action.start) <= travel / 2


def _opening(names: tuple[str, ...], extent: Extent, robot: str) -> Opening | None:
    low, high = extent.low, extent.high
    if low >= -_SLACK and 0.5 < high <= 1 + _SLACK:
        low, high = 0.0, 1.0
    if high - low <= STILL * extent.size:
        return None
    name, share = words(names[0]), (extent.start - low) / (high - low)
    if _CLOSES_UPWARDS.search(name) or _OPENS_UPWARDS.search(name):
        upwards, why = not _CLOSES_UPWARDS.search(name), "by its name"
    elif _ROBOTS_CLOSE_UPWARDS.search(robot) or _ROBOTS_OPEN_UPWARDS.search(robot):
        upwards, why = not _ROBOTS_CLOSE_UPWARDS.search(robot), f"as is usual on {robot}"
    elif 0 < high < 0.15 and low > -0.01:
        # Successes that always hold something never show the fingers meet.
        low, upwards, why = min(low, 0.0), True, "as a width in metres"
    else:
        upwards, why = share >= 0.5, "since episodes are taken to start open"
    return Opening(names, low, high, why) if upwards else Opening(names, high, low, why)
