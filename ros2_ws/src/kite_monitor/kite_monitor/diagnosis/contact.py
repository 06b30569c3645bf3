"""Reads a hand's tries at pressing or grasping one located object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kite_monitor.diagnosis.blame import Goal, Mistake
from kite_monitor.diagnosis.events import RATE_HZ, runs
from kite_monitor.diagnosis.hands import Grip, Hand
from kite_monitor.embedded.landmarks import MARKER, Landmark
from kite_monitor.findings import EventKind
from roboretry_core.arrays import Floats
from roboretry_core.failure import Category
from roboretry_vision.vocabulary import Mention

NEAR_M = 0.05
TOUCH_M = 0.013
"""The fingertips meet an object when the tool is a little less than this above its top."""
_ASKEW_RAD = 0.35
_DOWN_M = 0.004
_LANDED = 2
"""A tool that stays at its lowest for more samples than this has come down on something."""
_CENTRED_M, _DEEP_M, _SQUARE_RAD = 0.007, 0.009, 0.25


@dataclass(frozen=True)
class Try:
    """One descent to an object, or one closing of the fingers, in samples."""

    start: int
    end: int
    deepest: int
    grip: Grip | None


@dataclass(frozen=True, eq=False)
class Contact:
    """One hand's business with the object of one step."""

    hand: Hand
    subgoal: str
    """"press" or "grasp"."""
    mention: Mention
    target: Landmark
    scene: Sequence[Landmark]
    out_of_turn: Sequence[Landmark]
    """The objects of the instruction's other steps."""

    @property
    def goal(self) -> Goal:
        heading = self.target.heading if self.subgoal == "grasp" else None
        return Goal(self.hand, self.subgoal, self.mention, self.aim, heading)

    @property
    def aim(self) -> Floats:
        return self.target.aim(self.subgoal)

    def tries(self, since: int) -> list[Try]:
        """In order. What a hand passes while it holds something is no try."""
        hand, grips = self.hand, self.hand.grips if self.subgoal == "grasp" else []
        down = np.zeros(len(hand.path), bool)
        for each in (self.target, *self._others):
            beside = hand.path[:, 2] > each.top[2] - NEAR_M
            down |= hand.within(each.top, NEAR_M, TOUCH_M) & (beside | (each is self.target))
        down[:since] = False
        for grip in grips:
            down[grip.start + 1 : grip.end + RATE_HZ] = False
        found = {
            grip.start: Try(grip.start, grip.end, grip.start, grip)
            for grip in grips
            if grip.start >= since
        }
        for start, end in runs(down):
            heights = hand.path[start:end, 2]
            deepest = start + int((heights < heights.min() + 0.001).argmax())
            if closing := found.get(end - 1):
                found[end - 1] = Try(start, closing.end, closing.deepest, closing.grip)
            elif self._counts(attempt := Try(start, end - 1, deepest, None)):
                found[start] = attempt
        return [found[index] for index in sorted(found)]

    def _counts(self, descent: Try) -> bool:
        """Open fingers can come down around a thing and go up again with no harm done."""
        if self.subgoal != "grasp" or self.handled(descent) is not self.target:
            return True
        blocks = (it.time_s for it in self.hand.events if it.kind is EventKind.BLOCKED)
        heights = self.hand.path[descent.start : descent.end + 1, 2]
        landed = (heights < heights.min() + 0.001).sum() > _LANDED
        return bool(landed) or any(descent.start <= at * RATE_HZ <= descent.end for at in blocks)

    def handled(self, attempt: Try) -> Landmark | None:
        """The object that a try was at."""
        tool = self.hand.path[attempt.deepest]
        gaps = {
            each: float(np.linalg.norm((tool - each.aim(self.subgoal)) * [1, 1, 0.6]))
            for each in (self.target, *self._others)
        }
        nearest = min(gaps, key=gaps.__getitem__)
        if nearest is not self.target and gaps[nearest] < min(NEAR_M, gaps[self.target] - 0.015):
            return nearest
        return self.target if self.hand.across(self.aim)[attempt.deepest] < 1.5 * NEAR_M else None

    def off_centre(self, index: int) -> bool:
        offset = self.hand.path[index] - self.aim
        beside = np.linalg.norm(offset[:2]) > _CENTRED_M
        return bool(beside or abs(offset[2]) > _DEEP_M or abs(self.goal.turn(index)) > _SQUARE_RAD)

    def miss(self, attempt: Try) -> Mistake:
        """What was wrong with a try that came to nothing."""
        goal, handled = self.goal, self.handled(attempt)
        if handled is not None and handled is not self.target:
            other = handled.named_beside(self.mention)
            if handled in self.out_of_turn:
                phrase = f"went to the {other} when the {self.mention} was due"
                return Mistake(attempt.start, Category.INCORRECT_SEQUENCE, phrase, goal)
            phrase = f"went to the {other} instead of the {self.mention}"
            return Mistake(attempt.start, Category.INCORRECT_TARGET, phrase, goal)
        index, stopped = self._arrival(attempt)
        offset = self.hand.path[index] - self.aim
        across, turn = float(np.linalg.norm(offset[:2])), abs(goal.turn(index))
        did = "came down" if stopped else "closed"
        category, phrase = Category.MISALIGNMENT, f"{did} {goal.missed_by(index)}"
        if turn > _ASKEW_RAD and across < NEAR_M:
            category = Category.ROTATION_ERROR
            phrase = f"{did} {np.degrees(turn):.0f} degrees askew of the {self.mention}"
        elif not stopped and offset[2] > max(across, _DEEP_M):
            category = Category.PREMATURE_CLOSURE
        elif handled is None:
            category = Category.TRAJECTORY_DEVIATION
        return Mistake(index, category, phrase, goal)

    def never_came(self, since: int) -> Mistake:
        """For a hand that made no try at all."""
        hand, goal = self.hand, self.goal
        index, rest = hand.closest(self.aim, since), hand.rests_from(since)
        if rest == since:
            phrase = f"did not set off for the {self.mention}"
            return Mistake(since, Category.NO_ACTION, phrase, goal)
        near = np.linalg.norm(hand.path[index] - self.aim) < NEAR_M
        category = Category.MISALIGNMENT if near else Category.TRAJECTORY_DEVIATION
        return Mistake(index, category, f"ended its approach {goal.missed_by(index)}", goal)

    def _arrival(self, attempt: Try) -> tuple[int, bool]:
        """When a try went wrong, and whether that was before the fingers closed.

        It was if the tool landed on something, or sat there with its fingers jammed.
        """
        if attempt.grip is None and self.subgoal == "press":
            return attempt.start, True
        if attempt.grip is None:  # Open fingers may pass a thing's top before they land.
            heights = self.hand.path[attempt.start : attempt.end + 1, 2]
            return attempt.start + int((heights < heights.min() + _DOWN_M).argmax()), True
        closing = max(attempt.grip.start - 1, 0)
        heights = self.hand.path[max(attempt.start - 3, 0) : closing + 1, 2]
        if attempt.start >= closing or len(heights) < 3:
            return attempt.grip.start, False
        descents = -np.diff(heights)
        if descents[-1] > 0.4 * descents.max():
            return attempt.grip.start, False
        return closing + 1 - len(heights) + int((heights < heights.min() + _DOWN_M).argmax()), True

    @property
    def _others(self) -> list[Landmark]:
        """Things that might have been taken for the target. One in its very place is itself."""
        return [
            each
            for each in self.scene
            if each.kind != MARKER
            and (each.support > 0.6 or each.kind == self.target.kind)
            and np.linalg.norm(each.top - self.target.top) > 0.03
        ]
