"""Follows an instruction's steps, and says how long the rest should take.

The rules are lenient: a step counts as done once the hand has done the least that it could need.
Durations are the embedded policy's, and a calibration scales them to another robot. Those of
placing and opening are guesses, since only left-out tasks have them.
"""

from __future__ import annotations

from itertools import product

import numpy as np

from kite_monitor.alarms.aligner import CAMERAS, JOINTS, TOOLS
from kite_monitor.alarms.grip import Hold
from kite_monitor.alarms.hand import Hand
from kite_monitor.alarms.moment import Moment, Standing
from kite_monitor.alarms.scenery import Scenery
from kite_monitor.alarms.sight import CLEAR
from kite_monitor.diagnosis.plan import Step, plan
from roboretry_core.arrays import Floats
from roboretry_core.profile import Profile

_APPROACH_S, _CLOSE_S, _RELEASE_S = 2.4, 0.4, 0.3
_PRESS_S, _NEXT_PRESS_S, _PUSH_S = 1.7, 3.0, 0.3
_WORK_S = {"lift": 0.8, "carry": 1.4, "place": 2.5, "turn": 1.3, "open": 1.8, "close": 1.8}
"""From a grasp to the end of what follows it."""
_TWIST_OFF_S, _SHOVE_S = 2.0, 2.5
_SETTLE_S = 0.5
"""Of that, the wait between a grasp and setting off."""
_LEAST_S = 0.6
"""Left while anything is, so that an unfinished task stands clear of one finished just in time."""
_LIFT_M, _OFF_M, _TRAVEL_M, _TURN_RAD = 0.07, 0.04, 0.07, 1.4
_ARRIVED_M, _FAR_M, _CLOSING_IN_M_S = 0.032, 0.1, 0.07
_SEARCH_S = 2.5
"""After carrying for this long, a destination that has not been seen is taken as reached."""
_LIT, _AT_TOOL_M, _APART_M = 0.5, 0.05, 0.07


class Progress:
    def __init__(self, profile: Profile, instruction: str) -> None:
        self._profile, self._steps = profile, plan(instruction)
        self._sees = profile.uses_embedded_detector and bool(profile.cameras)
        self._hands = {
            name: Hand(arm.gripper)
            for name, arm in profile.arms.items()
            if arm.gripper and arm.gripper.calibrated
        }
        self._scenery = Scenery()
        self._due, self._due_since_s = 0, 0.0
        self._worker = ""
        """The arm that did the latest step."""
        self._pressed: list[Floats] = []
        self._touched = False
        self._doubt: tuple[float, str] = 0.0, ""
        self._lacks, self._lost = self._missing(), False

    def update(self, now: Moment) -> Standing:
        if not self._lacks and self._due < len(self._steps) and self._is_blind(now):
            self._lacks = "unbroken sensor streams since the attempt began"
            self._lost = True
        if self._lacks:
            return Standing(lacks=self._lacks, lost=self._lost)
        for name, hand in self._hands.items():
            hand.update(now.time_s, now.arms[name])
        self._step_back(now)
        left_s = 0.0
        while self._due < len(self._steps) and not (left_s := self._left(now)):
            self._due, self._due_since_s = self._due + 1, now.time_s
        left_s += sum(map(_whole_s, self._steps[self._due + 1 :]))
        left_s = left_s and max(left_s, _LEAST_S)
        return Standing(left_s, *(self._doubt if self._sees and self._hands else (None, "")))

    def _missing(self) -> str:
        verbs = {step.verb for step in self._steps}
        if not verbs:
            return "an instruction with a known verb and object in each step"
        if "press" in verbs and not self._sees:
            return "a detector that tells a pressed button"
        if verbs - {"press"} and not self._hands:
            return "a gripper's joint and range in the profile"
        return ""

    def _is_blind(self, now: Moment) -> bool:
        watching = self._sees and self._steps[self._due].verb in ("press", "carry")
        return bool(now.silent & {JOINTS, TOOLS}) or (watching and CAMERAS in now.silent)

    def _step_back(self, now: Moment) -> None:
        """A step is undone by a drop, or by letting go before the next arm has taken over."""
        if not self._due or self._steps[self._due - 1].verb == "press":
            return
        state = self._hands[self._worker].state
        if self._due < len(self._steps) and self._takes_over(self._steps[self._due]):
            undone = all(hand.state is not Hold.HOLDING for hand in self._hands.values())
        else:
            # A part on a joint stays where it was left.
            undone = state is Hold.DROPPED and self._steps[self._due - 1].verb in ("lift", "carry")
        if undone:
            self._due, self._due_since_s = self._due - 1, now.time_s

    def _takes_over(self, step: Step) -> bool:
        follows = self._due > 0 and self._steps[self._due - 1].verb in ("lift", "carry")
        return follows and step.arm in self._hands and step.arm != self._worker

    def _left(self, now: Moment) -> float:
        """Seconds, which are zero only once the step that is due is done."""
        step = self._steps[self._due]
        if now.looking and self._sees and self._hands:
            self._look(now, step)
        if step.verb == "press":
            return self._press_left(now, step)
        names = [step.arm] if step.arm in self._hands else list(self._hands)
        left_s, name = min((self._hand_left(now, step, self._hands[it]), it) for it in names)
        hand = self._hands[name]
        if hand.state is Hold.HOLDING and hand.since_s == now.time_s and hand.tool:
            self._touched = True
            if not self._takes_over(step):
                self._doubt = self._scenery.doubt(hand.tool.position, step.target), name
        if not left_s:
            self._worker = name
        return left_s

    def _look(self, now: Moment, step: Step) -> None:
        kinds = [step.target.kind] if step.target.quality and not self._touched else []
        if step.verb == "carry" and step.destination:
            kinds.append(step.destination.kind)
        tools = [hand.tool.position for hand in self._hands.values() if hand.tool]
        for camera in self._profile.cameras if kinds else ():
            self._scenery.aim(camera, now.seen(camera), tools)
            for kind in kinds:
                self._scenery.add(camera, now.seen(camera), kind)

    def _press_left(self, now: Moment, step: Step) -> float:
        if now.looking and self._newly_lit(now, step):
            return 0.0
        whole_s = _NEXT_PRESS_S if self._due else _PRESS_S
        return max(_PUSH_S, self._due_since_s + whole_s - now.time_s)

    def _newly_lit(self, now: Moment, step: Step) -> bool:
        """Close up and by a tool; or, if pictures cannot be placed, by how many one shows."""
        tools = {name: hand.tool.position for name, hand in self._hands.items() if hand.tool}
        for camera in self._profile.cameras:
            buttons = [it for it in now.seen(camera) if it.sighting.kind == step.target.kind]
            lit = [it for it in buttons if min(it.sighting.lit, it.sighting.score) > _LIT]
            placed = [it.position for it in lit if it.position is not None and it.clarity >= CLEAR]
            if sum(it.position is None for it in lit) > self._due:
                return True
            for button, (name, tool) in product(placed, tools.items()):
                apart = all(np.linalg.norm((button - it)[:2]) > _APART_M for it in self._pressed)
                if apart and np.linalg.norm(button - tool) < _AT_TOOL_M:
                    self._pressed.append(button)
                    self._doubt = self._scenery.doubt(button, step.target), name
                    return True
        return False

    def _hand_left(self, now: Moment, step: Step, hand: Hand) -> float:
        held = hand.state is Hold.HOLDING and hand.since_s >= self._due_since_s
        if self._takes_over(step):
            held = hand.state is Hold.HOLDING
            work_s = _RELEASE_S * (self._hands[self._worker].state is Hold.HOLDING or not held)
        elif step.verb == "place":
            work_s = _WORK_S["place"]
            if hand.since_s >= self._due_since_s and (held or hand.let_go):
                moved = hand.tool is None or hand.travel_m >= _TRAVEL_M
                if moved and hand.let_go:
                    return 0.0
                work_s = _RELEASE_S if moved else work_s
        elif held:
            work_s = self._work_left(step, hand, now.time_s - hand.since_s)
        elif step.verb == "close" and hand.state is not Hold.OPEN:
            return _SHOVE_S * _rest(hand.travel_m, _TRAVEL_M)  # A door can be pushed shut.
        else:
            work_s = _whole_s(step) - _APPROACH_S
        if held:
            return work_s
        waited_s = now.time_s - max(hand.since_s, self._due_since_s)
        return work_s + max(_CLOSE_S, _APPROACH_S - waited_s * (hand.state is Hold.OPEN))

    def _work_left(self, step: Step, hand: Hand, held_s: float) -> float:
        if hand.tool is None:
            return 0.0
        whole_s = _WORK_S[step.verb] - min(held_s, _SETTLE_S)
        if step.verb == "turn":
            turning_s = whole_s * _rest(hand.turn_rad, _TURN_RAD)
            if step.comes_off and hand.rise_m < _OFF_M:
                return turning_s + _PUSH_S + (_TWIST_OFF_S - _PUSH_S) * _rest(hand.turn_rad, np.pi)
            return 0.0 if step.comes_off else turning_s
        if step.verb in ("open", "close"):
            return whole_s * _rest(hand.travel_m, _TRAVEL_M)
        rising_s = whole_s * _rest(hand.rise_m, _LIFT_M)
        if step.destination is None:
            return rising_s
        gap_m = self._scenery.gap(step.destination.kind, hand.tool.position)
        if gap_m is None:
            return max(rising_s, _LEAST_S * (held_s < _SEARCH_S))
        return min(gap_m, _FAR_M) / _CLOSING_IN_M_S * (gap_m > _ARRIVED_M)


def _whole_s(step: Step) -> float:
    if step.verb == "press":
        return _NEXT_PRESS_S
    return _APPROACH_S + _WORK_S[step.verb] + step.comes_off * _TWIST_OFF_S


def _rest(amount: float, needed: float) -> float:
    """The share that is still to do."""
    return min(max(1 - amount / needed, 0.0), 1.0)
