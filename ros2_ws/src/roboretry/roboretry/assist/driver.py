"""Carries out a plan: takes over from the policy, leads the tools along, and hands back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kite_monitor.locating.paths import RATE_HZ, STROKE, STROKE_M, TURN_M
from kite_monitor.locating.residual import Visit
from roboretry.assist.planner import CannotAssist, Plan
from roboretry_core.arrays import Floats
from roboretry_core.assistance import Assistance, ordinary
from roboretry_core.geometry import Pose
from roboretry_core.sensing import ArmState

Arms = Mapping[str, ArmState]
"""As measured, or as wanted. A wanted gripper is its command."""

_THERE_M, _GAIN_M, _PASSED_M = 0.004, 0.001, 0.05
_RESTS_S, _SLOW_S = 0.1, 1.0
"""How long fingers must rest where the successes' did, and anywhere else, to have finished."""


class Manner(NamedTuple):
    behind_m: float
    """The route waits for a tool that lags by more than this."""
    stride_m: float
    """The most that the route moves on at once."""
    patience_s: float
    """A tool that has come no nearer in this time has met something."""
    presses_m: float
    """The route goes on past such a tool, unless that lags by more than this."""


FREE = Manner(behind_m=0.025, stride_m=np.inf, patience_s=0.2, presses_m=0.1)
CAREFUL = Manner(behind_m=0.012, stride_m=0.015, patience_s=1.0, presses_m=0.012)


class Driver:
    """One attempt. Times are seconds from its start.

    `check` is for real arms. It is given the points [2, 3] from the tool to the route, and may
    raise `CannotAssist`.
    """

    def __init__(
        self, plan: Plan, manner: Manner = FREE, check: Callable[[Floats], None] | None = None
    ) -> None:
        self.plan, self._manner, self._check = plan, manner, check
        self.began_s: float | None = None
        self.ended_s: float | None = None
        self.refusal = self.fault = ""
        """Why it did not take over, and why it did not finish its route."""
        self._track = plan.tracks[plan.arm]
        self._after, self._arrived = list(plan.after), False
        self._stops = sorted({0, *plan.places, len(self._track) - 1})
        self._cursor = self._now_s = self._gained_s = 0.0
        self._least_m, self._gripping, self._result = np.inf, False, ""

    @property
    def driving(self) -> bool:
        return self.began_s is not None and self.ended_s is None

    @property
    def assistance(self) -> Assistance:
        """What it has done so far."""
        if self.refusal:
            return ordinary(self.refusal)
        if self.began_s is None:
            return Assistance(f"The policy did not come near {self.plan.words}, so assist waited.")
        ending = f" It stopped, since {self.fault}." if self.fault else self._result
        return Assistance(f"Assist drove {self.plan.words}.{ending}", self.began_s, self.ended_s)

    def step(self, time_s: float, arms: Arms) -> dict[str, ArmState] | None:
        """Where the arms should go now. None while it is the policy's turn."""
        elapsed_s, self._now_s = time_s - self._now_s, time_s
        if self.driving:
            self._advance(elapsed_s, arms)
        elif self.began_s is None and not self.refusal and self._is_due(arms):
            try:
                if self._check:
                    arm = arms[self.plan.arm]
                    if arm.gripper < self._track[0, 7] - STROKE:
                        raise CannotAssist("it would open the gripper, which may hold something")
                    self._check(np.array([arm.tool.position, self._track[0, :3]]))
                self.began_s = time_s
            except CannotAssist as why:
                self.refusal = str(why)
        return self._wanted() if self.driving else None

    def lets(self, ways: Mapping[str, Floats]) -> int:
        """How many of the policy's next actions may run, given where each takes each tool."""
        if self._after:
            there = _near(ways[self._after[0].place.arm], self._after[0])
            self._arrived |= bool(there.any())
            enough = ~there & (there.cumsum() > 0)
        else:
            enough = self._nears(ways[self.plan.arm])
        return int(enough.argmax()) + 1 if enough.any() and not self.refusal else len(enough)

    def _is_due(self, arms: Arms) -> bool:
        """Whether the policy has done the steps before, and nears this one or is late for it."""
        while self._after:
            place = self._after[0].place
            (there,) = _near(arms[place.arm].tool.position[None], self._after[0])
            self._arrived |= bool(there)
            if not (self._arrived and place.is_usual(arms[place.arm].gripper)):
                return False
            if there and place.arm == self.plan.arm:
                return False
            self._after, self._arrived = self._after[1:], False
        (nears,) = self._nears(arms[self.plan.arm].tool.position[None])
        return bool(nears) or self._now_s >= self.plan.late_s

    def _nears(self, positions: Floats) -> NDArray[np.bool_]:
        reach_m = np.linalg.norm(self._track[0, :3] - self._track[min(self.plan.places), :3])
        gaps = positions[:, None] - np.reshape(self.plan.nears, (1, -1, 3))
        return np.asarray((np.linalg.norm(gaps, axis=2) <= reach_m).any(axis=1))

    def _wanted(self) -> dict[str, ArmState]:
        command = min(int(self._cursor) + self._gripping, len(self._track) - 1)
        return {arm: _state(it, self._cursor, command) for arm, it in self.plan.tracks.items()}

    def _advance(self, elapsed_s: float, arms: Arms) -> None:
        stop = self._stops[0] if self._cursor >= self._stops[0] else None
        place = None if stop is None else self.plan.places.get(stop)
        if place and self._gripping:
            opening = arms[place.arm].gripper
            left_m = STROKE_M * (opening if place.holds else 1 - opening)
            if not self._stuck(left_m, _RESTS_S if place.is_usual(opening) else _SLOW_S):
                return
        elif not self._has_followed(arms, _THERE_M if place else self._manner.behind_m):
            return
        elif place and (place.holds or place.kind == "release"):
            self._gripping, self._least_m = True, np.inf
            return
        if stop is not None and len(self._stops) == 1:
            self._finish(arms)
            return
        self._stops = self._stops[stop is not None :]
        self._move_on(max(elapsed_s * RATE_HZ, self._gripping))
        if stop is not None or self._cursor >= self._stops[0]:
            self._least_m, self._gripping = np.inf, False

    def _has_followed(self, arms: Arms, within_m: float) -> bool:
        """Whether the tools are this near their route, or have met something and may press on."""
        lag_m = max(_gap_m(arms[name].tool, it.tool) for name, it in self._wanted().items())
        if lag_m <= within_m:
            self._least_m = np.inf
            return True
        if not self._stuck(lag_m, self._manner.patience_s):
            return False
        if lag_m > self._manner.presses_m:
            self.ended_s = self._now_s
            self.fault = f"the tool stayed {100 * lag_m:.1f} cm from its route"
        return not self.fault

    def _stuck(self, left_m: float, patience_s: float) -> bool:
        if left_m < self._least_m - _GAIN_M:
            self._least_m, self._gained_s = left_m, self._now_s
        return self._now_s - self._gained_s >= patience_s - 1e-9

    def _move_on(self, samples: float) -> None:
        goal = min(self._cursor + samples, self._stops[0])
        here, there = (_state(self._track, it, 0).tool for it in (self._cursor, goal))
        share = min(1.0, self._manner.stride_m / max(_gap_m(here, there), 1e-9))
        self._cursor = goal if share == 1 else self._cursor + share * (goal - self._cursor)

    def _finish(self, arms: Arms) -> None:
        self.ended_s = self._now_s if self.plan.hands_back else None
        place = self.plan.places[max(self.plan.places)]
        if place.holds and not place.is_usual(arms[place.arm].gripper):
            self._result = " The gripper did not hold what the successes held."


def _near(positions: Floats, visit: Visit) -> NDArray[np.bool_]:
    spots = np.array([visit.position, *([visit.target.position] if visit.target else [])])
    return np.asarray((np.linalg.norm(positions[:, None] - spots, axis=2) < _PASSED_M).any(axis=1))


def _state(track: Floats, cursor: float, command: int) -> ArmState:
    row, after = track[int(cursor)], track[int(np.ceil(cursor))]
    position = row[:3] + cursor % 1 * (after[:3] - row[:3])
    return ArmState(Pose(position, row[3:7] / np.linalg.norm(row[3:7])), float(track[command, 8]))


def _gap_m(one: Pose, other: Pose) -> float:
    turn = 2 * np.arccos(min(abs(float(one.quaternion @ other.quaternion)), 1.0))
    return float(np.hypot(np.linalg.norm(one.position - other.position), TURN_M * turn))
