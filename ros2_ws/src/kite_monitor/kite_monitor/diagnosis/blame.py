"""A mistake, and its wording as a `Failure` with a measured correction."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kite_monitor.diagnosis.events import RATE_HZ
from kite_monitor.diagnosis.hands import Hand
from roboretry_core.arrays import Floats
from roboretry_core.failure import Category, Correction, Failure
from roboretry_core.wording import MISSES, advise, spell_offset, vector
from roboretry_vision.vocabulary import Mention


@dataclass(frozen=True, eq=False)
class Goal:
    """Where a hand belongs for one subgoal. What cannot be measured is None."""

    hand: Hand
    subgoal: str
    target: Mention
    position: Floats | None = None
    heading: float | None = None

    def turn(self, index: int) -> float:
        """The desired minus the actual heading."""
        return 0.0 if self.heading is None else self.heading - float(self.hand.headings[index])

    def missed_by(self, index: int) -> str:
        """Such as "1.2 cm too far left of the red cup"."""
        assert self.position is not None
        offset = spell_offset((self.hand.path[index] - self.position).tolist(), MISSES)
        return f"{offset} for the {self.target}" if offset else f"at the {self.target}"


@dataclass(frozen=True, eq=False)
class Mistake:
    index: int
    """Its sample of the attempt."""
    category: Category
    phrase: str
    """What the gripper did, as the rest of a sentence."""
    goal: Goal

    def failure(self, frame: str, *, name_arm: bool) -> Failure:
        goal, hand = self.goal, self.goal.hand
        correction = Correction(
            hand.arm,
            str(goal.target),
            goal.subgoal,
            None if goal.position is None else frame,
            None if goal.position is None else vector(goal.position - hand.path[self.index]),
            None if goal.heading is None else vector(np.array([0, 0, goal.turn(self.index)])),
        )
        description = f"The {f'{hand.arm} ' * name_arm}gripper {self.phrase}."
        time_s = self.index / RATE_HZ
        return Failure(time_s, self.category, description, advise(correction), correction)
