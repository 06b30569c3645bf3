"""Follows an instruction's steps, and says how long the rest should take."""

from __future__ import annotations

from itertools import product

import numpy as np

from kite_monitor.alarms.destination import Destination
from kite_monitor.alarms.hand import Hand
from kite_monitor.alarms.pace import RELEASE_S, TAKE_S, until_held_s, until_pressed_s, whole_s
from kite_monitor.alarms.scenery import Scenery
from kite_monitor.alarms.work import Work
from kite_monitor.diagnosis.plan import Step, plan
from kite_monitor.tracking.aligner import CAMERAS, JOINTS, TOOLS
from kite_monitor.tracking.hand import HandState
from kite_monitor.tracking.moment import Moment, Standing
from kite_monitor.tracking.sight import CLEAR, Seen
from roboretry_core.arrays import Floats
from roboretry_core.profile import Profile

_LEAST_S = 0.5
"""Left while anything is, so that an unfinished task stands clear of one finished just in time."""
_STANDS_S = 0.55
"""A task that has been done for this long stays done, whatever the robot does next."""
_ALOFT_M = 0.02
_LIT, _PLAINLY_LIT = 0.5, 0.97
"""The second is for a button that is seen only from afar."""
_AT_TOOL_M, _APART_M = 0.05, 0.07


class Progress:
    def __init__(self, profile: Profile, instruction: str) -> None:
        self._profile, self._steps = profile, plan(instruction)
        self._sees = profile.uses_embedded_detector and bool(profile.cameras)
        self._hands = {
            name: Hand()
            for name, arm in profile.arms.items()
            if arm.gripper and arm.gripper.calibrated
        }
        self._scenery = Scenery()
        self._destinations = [
            Destination(it.target, it.destination)
            if self._sees and it.verb == "carry" and it.destination
            else None
            for it in self._steps
        ]
        self._works = [
            {
                name: Work(step, hand, destination)
                for name, hand in self._hands.items()
                if step.arm not in self._hands or step.arm == name
            }
            for step, destination in zip(self._steps, self._destinations, strict=True)
        ]
        self._due, self._due_since_s = 0, 0.0
        self._workers = [step.arm or "" for step in self._steps]
        """The arm that did each step, or is told to."""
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
        if now.looking and self._sees and self._hands and self._due < len(self._steps):
            self._look(now, self._steps[self._due])
        if self._is_undone(now):
            self._due, self._due_since_s = self._due - 1, now.time_s
        left_s = 0.0
        while self._due < len(self._steps) and not (left_s := self._left(now)):
            self._due, self._due_since_s = self._due + 1, now.time_s
        left_s += sum(map(self._whole_s, range(self._due + 1, len(self._steps))))
        left_s = left_s and max(left_s, _LEAST_S)
        doubt, arm = self._doubt if self._sees and self._hands else (None, "")
        return Standing(
            left_s, doubt, arm, parked=self._parked(now), done=self._sees and not left_s
        )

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

    def _is_undone(self, now: Moment) -> bool:
        """Whether the latest step must be done again."""
        if not self._due or self._steps[self._due - 1].verb == "press":
            return False
        work = self._works[self._due - 1][self._workers[self._due - 1]]
        state = work.hand.state
        if self._takes_over(self._due):
            dropped = all(hand.state is not HandState.HOLDING for hand in self._hands.values())
            return dropped or (state is not HandState.HOLDING and work.short_m > 0)
        if work.shoved:  # A hand that closes once more was only on its way.
            return state is not HandState.OPEN and work.hand.since_s == now.time_s
        if self._due == len(self._steps) and now.time_s - self._due_since_s > _STANDS_S:
            return False
        step = self._steps[self._due - 1]
        if step.verb == "turn" and not step.comes_off:
            return self._sees and work.twisted_off(now)
        # A part on a joint stays where it was left.
        return state is HandState.DROPPED and (step.comes_off or step.verb in ("lift", "carry"))

    def _takes_over(self, number: int) -> bool:
        """Whether this step's arm takes what another holds."""
        if not 0 < number < len(self._steps):
            return False
        before, step = self._steps[number - 1 : number + 1]
        giver = self._workers[number - 1]
        return before.verb in ("lift", "carry") and step.arm in self._hands and step.arm != giver

    def _whole_s(self, number: int) -> float:
        return TAKE_S if self._takes_over(number) else whole_s(self._steps[number])

    def _left(self, now: Moment) -> float:
        """Seconds, which are zero only once the step that is due is done."""
        step, works = self._steps[self._due], self._works[self._due]
        if step.verb == "press":
            if now.looking and self._newly_lit(now, step):
                return 0.0
            hands: list[Hand | None] = [it.hand for it in works.values()]
            since = not self._due, self._due_since_s, now.time_s
            return min(until_pressed_s(hand, *since) for hand in hands or [None])
        if self._takes_over(self._due):
            ((name, work),) = works.items()
            left_s = self._taking_s(now, work.hand)
        else:
            left_s, name = min((it.left_s(now, self._due_since_s), n) for n, it in works.items())
            hand = self._hands[name]
            if hand.state is HandState.HOLDING and hand.since_s == now.time_s and hand.tool:
                self._touched = True
                self._doubt = self._scenery.doubt(hand.tool.position, step.target), name
        if not left_s:
            self._workers[self._due] = name
        return left_s

    def _taking_s(self, now: Moment, taker: Hand) -> float:
        giver = self._works[self._due - 1][self._workers[self._due - 1]]
        holds = giver.hand.state is HandState.HOLDING
        if holds:
            giver.carry_s()
        if taker.state is HandState.HOLDING:
            return RELEASE_S * holds
        return until_held_s(taker, self._due_since_s, now.time_s) + RELEASE_S

    def _parked(self, now: Moment) -> tuple[float, str]:
        """For how long a hand has stood still with its load short of the destination, and which."""
        number = self._due - self._takes_over(self._due)
        works = self._works[number].items() if number < len(self._steps) else ()
        stopped = [
            (now.time_s - it.hand.still_since_s, name)
            for name, it in works
            if it.short_m and it.hand.state is HandState.HOLDING and it.hand.rise_m > _ALOFT_M
        ]
        return max(stopped, default=(0.0, ""))

    def _look(self, now: Moment, step: Step) -> None:
        for destination in filter(None, self._destinations[self._due :]):
            destination.look(now)
        if step.target.quality and not self._touched:
            tools = [hand.tool.position for hand in self._hands.values() if hand.tool]
            for camera in self._profile.cameras:
                self._scenery.aim(camera, now.seen(camera), tools)
                self._scenery.add(camera, now.seen(camera), step.target.kind)

    def _newly_lit(self, now: Moment, step: Step) -> bool:
        """Close up and by a tool; or, if pictures cannot be placed, by how many one shows."""
        tools = {name: hand.tool.position for name, hand in self._hands.items() if hand.tool}
        for camera in self._profile.cameras:
            buttons = [it for it in now.seen(camera) if it.sighting.kind == step.target.kind]
            lit = [it for it in buttons if min(it.sighting.lit, it.sighting.score) > _LIT]
            sure = [it for it in lit if it.clarity >= CLEAR or _is_plainly_lit(it)]
            placed = [it.position for it in sure if it.position is not None]
            if sum(it.position is None for it in lit) > self._due:
                return True
            for button, (name, tool) in product(placed, tools.items()):
                apart = all(np.linalg.norm((button - it)[:2]) > _APART_M for it in self._pressed)
                if apart and np.linalg.norm(button - tool) < _AT_TOOL_M:
                    self._pressed.append(button)
                    self._doubt = self._scenery.doubt(button, step.target), name
                    return True
        return False


def _is_plainly_lit(seen: Seen) -> bool:
    return min(seen.sighting.lit, seen.sighting.score) > _PLAINLY_LIT
