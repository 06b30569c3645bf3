"""Joint positions as an arm really moved: with no wrap at pi, and no state that it never reached.

`reached` judges with hindsight. `JointScreen` asks it the same of the last second, as states come.
"""

from __future__ import annotations

import math
import re
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roboretry_core.arrays import Floats, Ints
from roboretry_core.messages.standard import NS

SLACK_RAD = 0.15
"""A step this small is always possible, however close its stamps."""
UNREACHABLE = (
    "ignored joint states that the arm cannot have reached; "
    "look for a second publisher, or a driver that has lost its robot"
)
_SPEED_RAD_S = 12.0
"""Above the fastest joint of any common arm."""
_BRIEF = NS // 20
_MEMORY = NS
"""An arm that leaps away and back within this time never left. After it, a simulator was reset."""
_CONFIRMED = 3
"""States in a row that make a leap believable."""
_MAX_PUBLISHERS, _MAX_RECENT = 8, 64
_TURN = 2 * math.pi
_NEAR_TURN = 1.0
"""Radians. A step that is this close to a whole turn is the angle wrapping round."""
_FINGER = re.compile(r"gripper|finger|jaw|knuckle|claw")
_WHEEL = re.compile(r"wheel|caster")


def is_finger(joint: str) -> bool:
    return bool(_FINGER.search(joint.lower()))


def unwrapped(angles: Floats) -> Floats:
    """Angles [n, ...] that run on past pi, where a driver starts again from minus pi."""
    steps = np.diff(angles, axis=0, prepend=angles[:1])
    wraps = np.sign(steps) * (abs(abs(steps) - _TURN) < _NEAR_TURN)
    wraps *= abs(angles).max(axis=0) < _TURN + _NEAR_TURN  # Larger values are not radians.
    return angles - _TURN * np.cumsum(wraps, axis=0) if wraps.any() else angles


@dataclass
class _Publisher:
    """Runs of rows that follow on from each other, as one publisher's would."""

    runs: list[range]

    @property
    def rows(self) -> Ints:
        return np.concatenate([np.arange(run.start, run.stop) for run in self.runs])


def reached(names: Sequence[str], times: Ints, positions: Floats) -> NDArray[np.bool_]:
    """Which of these states [n, names] are the arm's own."""
    own = ~_lone_zeros(positions)
    # Grippers come in any unit, and both they and wheels may be as fast as they like.
    arm = [at for at, it in enumerate(names) if not is_finger(it) and not _WHEEL.search(it.lower())]
    rows = np.flatnonzero(own)
    angles, times = positions[rows][:, arm], times[rows]
    if len(rows) < 2 or not arm:
        return own
    zeros = np.asarray(~angles.any(axis=1) & (len(arm) >= 3))
    elapsed = np.where(zeros[1:] != zeros[:-1], np.minimum(np.diff(times), _BRIEF), np.diff(times))
    leaps = np.flatnonzero(_apart(angles[1:], angles[:-1]) > _reach(elapsed)) + 1
    if not len(leaps) or np.median(abs(angles), axis=0).max() > 2 * _TURN:  # Not radians.
        return own
    runs = [range(*ends) for ends in zip((0, *leaps), (*leaps, len(rows)), strict=True)]
    sources = _sources(
        [run for run in runs if not zeros[run.start : run.stop].all()], times, angles
    )
    own[rows] = False
    for source in _believed(sources, angles):
        own[rows[source.rows]] = True
    return own


def _apart(one: Floats, other: Floats) -> Floats:
    return np.asarray(abs((one - other + math.pi) % _TURN - math.pi).max(axis=-1))


def _reach(elapsed: Ints) -> Floats:
    return SLACK_RAD + _SPEED_RAD_S * elapsed / NS


def _lone_zeros(positions: Floats) -> NDArray[np.bool_]:
    """One message of zeros between two that agree. It needs no unit, so a gripper counts too."""
    lone = np.zeros(len(positions), bool)
    rows = np.flatnonzero(~positions[1:-1].any(axis=1)) + 1
    before, after = positions[rows - 1], positions[rows + 1]
    lone[rows] = abs(before - after).max(axis=1) < abs(before).max(axis=1) / 4
    return lone


def _sources(runs: Sequence[range], times: Ints, angles: Floats) -> list[_Publisher]:
    sources: list[_Publisher] = []
    recent: deque[_Publisher] = deque(maxlen=_MAX_PUBLISHERS)
    for run in runs:
        lasts = [it.runs[-1][-1] for it in recent]
        elapsed, apart = times[run.start] - times[lasts], _apart(angles[lasts], angles[run.start])
        near = np.flatnonzero((elapsed <= _MEMORY) & (apart <= _reach(np.minimum(elapsed, _BRIEF))))
        if len(near):
            at = int(near[apart[near].argmin()])
            source = recent[at]
            del recent[at]
        else:
            sources.append(source := _Publisher([]))
        source.runs.append(run)
        recent.append(source)
    return sources


def _believed(sources: Sequence[_Publisher], angles: Floats) -> list[_Publisher]:
    """Of sources that speak at the same time, the busiest. One that never changes counts little."""

    def weight(source: _Publisher) -> float:
        rows = source.rows
        return len(rows) * (1 if np.ptp(angles[rows], axis=0).any() else 0.01)

    confirmed = [it for it in sources if len(it.rows) >= _CONFIRMED] or sources[:1]
    taken, believed = np.zeros(len(angles), bool), []
    for source in sorted(confirmed, key=weight, reverse=True):
        if not (span := taken[source.runs[0].start : source.runs[-1].stop]).any():
            span[:] = True
            believed.append(source)
    return believed


class JointScreen:
    """One topic's states as they come. A true leap, such as a reset, is believed at its third."""

    def __init__(self) -> None:
        self._recent: deque[tuple[int, Mapping[str, float]]] = deque(maxlen=_MAX_RECENT)
        self._good: dict[str, float] = {}
        """Each joint as last believed, and unwrapped."""
        self._good_at = 0
        self._doubts = 0
        """How many more states are judged in full. Most need only a glance."""
        self._was_zero = False
        self._refused: Mapping[str, float] | None = None
        self._stray: Mapping[str, float] | None = None
        """What another publisher repeats. It must not be believed if the true one falls silent."""

    def take(self, time: int, positions: Mapping[str, float]) -> dict[str, float] | None:
        """The positions unwrapped, or None if the state is not believed."""
        if not positions:
            return {}
        turned = {name: self._turned(name, at) for name, at in positions.items()}
        zero = not any(positions.values())
        first_zero = zero and not self._was_zero and any(map(self._good.get, positions))
        self._was_zero = zero
        self._recent.append((time, positions))
        steps = (abs(at - self._good.get(it, at)) for it, at in turned.items() if not is_finger(it))
        leaps = max(steps, default=0) > SLACK_RAD
        self._doubts = _MAX_RECENT if leaps else max(self._doubts - 1, 0)
        stray = leaps and positions == self._stray
        if first_zero or stray or (self._doubts and not self._is_reached(positions)):
            self._refused = positions
            return None
        if self._refused and not leaps:
            self._stray = self._refused
        self._refused = None
        self._good, self._good_at = self._good | turned, time
        return turned

    def _turned(self, name: str, at: float) -> float:
        last = self._good.get(name, at)
        turns = round((last - at) / _TURN)
        wrapped = turns and abs(last - at - turns * _TURN) < _NEAR_TURN
        radians = abs(at) < _TURN + _NEAR_TURN and not is_finger(name)
        return at + turns * _TURN if wrapped and radians else at

    def _is_reached(self, positions: Mapping[str, float]) -> bool:
        names = [name for name in positions if name in self._good]
        states = [(time, it) for time, it in self._recent if all(name in it for name in names)]
        if not names:
            return True
        if self._good_at < states[0][0]:
            states.insert(0, (self._good_at, self._good))
        times = np.maximum.accumulate([time for time, _ in states])
        table = np.array([[it[name] for name in names] for _, it in states])
        return bool(reached(names, times, table)[-1])
