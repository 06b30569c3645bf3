"""How much is left of what a hand must do with the thing that it has grasped.

A step counts as done once the hand has done the least that it could need.
"""

from __future__ import annotations

import numpy as np

from kite_monitor.alarms.destination import Destination
from kite_monitor.alarms.hand import Hand, angle_between
from kite_monitor.alarms.pace import (
    RELEASE_S,
    SETTLE_S,
    TWIST_OFF_S,
    WORK_S,
    rest,
    until_held_s,
    work_s,
)
from kite_monitor.diagnosis.plan import Step
from kite_monitor.tracking.hand import HandState
from kite_monitor.tracking.moment import Moment
from kite_monitor.tracking.sight import CLEAR
from roboretry_core.geometry import Pose

_LIFT_M, _OFF_M, _TRAVEL_M, _TURN_RAD, _FREE_RAD = 0.07, 0.04, 0.07, 1.4, 2.9
_SWINGS_RAD, _SWUNG_M = 0.25, 0.105
"""A part that turns the hand with it has an upright hinge, and will not fall shut as a lid does."""
_SHOVED_M, _DRAGGED_M, _IN_HAND_M = 0.03, 0.02, 0.05
_ARRIVED_M, _FAR_M, _CLOSING_IN_M_S = 0.028, 0.08, 0.045
_SWIFT_S = 1.6
"""For this long after the grasp a carry makes its swift first move; then it closes in."""
_SEARCH_S = 2.5
"""After carrying for this long, a destination that has not been seen is taken as reached."""


class Work:
    """One hand's go at one step that begins with a grasp, over all its tries."""

    def __init__(self, step: Step, hand: Hand, destination: Destination | None) -> None:
        self.hand, self._step, self._destination = hand, step, destination
        self.short_m = 0.0
        """How much nearer its destination the load must come, as of when it was last held."""
        self.shoved = False
        """Whether it was last moved by a gripper that had closed on nothing."""
        self._first_grasp: Pose | None = None
        self._rest = 1.0
        """The share that is left, for a part on a joint: that stays where it was let go."""
        self._turned_rad = self._turning_rad = 0.0

    def left_s(self, now: Moment, due_s: float) -> float:
        """Zero only once it is done. The step fell due at `due_s`."""
        hand, step = self.hand, self._step
        fresh = hand.since_s >= due_s
        if fresh and step.verb == "place" and hand.let_go and self._has_travelled():
            return 0.0
        if fresh and hand.state is HandState.HOLDING:
            return self._held_left_s(now.time_s - hand.since_s)
        if step.verb == "close" and hand.state is not HandState.OPEN and hand.travel_m > _SHOVED_M:
            self.shoved = self._first_grasp is None
            return WORK_S["close"] * self._swing()
        self._turned_rad, self._turning_rad = self._turned_rad + self._turning_rad, 0.0
        return until_held_s(hand, due_s, now.time_s) + SETTLE_S + self._whole_s()

    def carry_s(self) -> float | None:
        """For the load to reach its destination, if that is known. It renews `short_m`."""
        tool, grasp = self.hand.tool, self.hand.closed_at
        if not (self._destination and tool and grasp):
            return None
        if (gap_m := self._destination.gap(tool.position, grasp.position)) is None:
            return None
        self.short_m = max(gap_m - _ARRIVED_M, 0.0)
        return min(self.short_m, _FAR_M) / _CLOSING_IN_M_S

    def twisted_off(self, now: Moment) -> bool:
        """Whether a turn about the wrong axis has dragged the hand off the part, and so is void."""
        hand, kind = self.hand, self._step.target.kind
        dragged = hand.state is HandState.HOLDING and hand.travel_m > _DRAGGED_M
        if not (dragged and now.looking and hand.tool):
            return False
        seen = [it for camera in now.loaders for it in now.seen(camera) if it.clarity >= CLEAR]
        places = [it.position for it in seen if it.sighting.kind == kind]
        near = (it is None or np.linalg.norm(it - hand.tool.position) < _IN_HAND_M for it in places)
        if not seen or now.silent or any(near):
            return False
        self._rest, self._turning_rad = rest(self._turned_rad, _TURN_RAD), 0.0
        return True

    def _whole_s(self) -> float:
        return (work_s(self._step) - SETTLE_S) * self._rest

    def _has_travelled(self) -> bool:
        return self.hand.tool is None or self.hand.travel_m >= _TRAVEL_M

    def _held_left_s(self, held_s: float) -> float:
        hand, verb = self.hand, self._step.verb
        if verb == "place":
            return RELEASE_S if self._has_travelled() else work_s(self._step)
        if hand.tool is None:
            return 0.0
        self._first_grasp, self.shoved = self._first_grasp or hand.closed_at, False
        if self._step.comes_off:
            left_s = TWIST_OFF_S * rest(hand.turn_rad, _FREE_RAD) + WORK_S["lift"]
            left_s *= hand.rise_m < _OFF_M
        elif verb == "turn":
            self._turning_rad = hand.turn_rad
            self._rest = rest(self._turned_rad + hand.turn_rad, _TURN_RAD)
            left_s = self._whole_s()
        elif verb in ("open", "close"):
            left_s = WORK_S[verb] * self._swing()
        elif (carry_s := self.carry_s()) is not None:
            left_s = min(carry_s, WORK_S["carry"]) if held_s < _SWIFT_S else carry_s
        else:
            left_s = WORK_S[verb] * rest(hand.rise_m, _LIFT_M)
            left_s = max(left_s, RELEASE_S * (verb == "carry" and held_s < _SEARCH_S))
        return left_s and left_s + max(SETTLE_S - held_s, 0.0)

    def _swing(self) -> float:
        """The share that is left of opening or closing. Once grasped, the part keeps it."""
        start, tool = self._first_grasp or self.hand.closed_at, self.hand.tool
        if not (start and tool):
            return self._rest
        swings = self._step.verb == "close" and angle_between(start, tool) > _SWINGS_RAD
        moved_m = float(np.linalg.norm(tool.position - start.position))
        left = rest(moved_m, _SWUNG_M if swings else _TRAVEL_M)
        self._rest = left if self._first_grasp else self._rest
        return left
