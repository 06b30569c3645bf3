"""Reads what a hand did with the object that it held: lift, carry, place, turn, open or close."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from kite_monitor.diagnosis.blame import Goal, Mistake
from kite_monitor.diagnosis.contact import NEAR_M, Contact, Try
from kite_monitor.diagnosis.events import RATE_HZ
from kite_monitor.diagnosis.hands import STIRRED_RAD, Grip
from kite_monitor.embedded.landmarks import Landmark
from kite_monitor.embedded.plan import Step
from kite_monitor.findings import EventKind
from roboretry_core.failure import Category, Outcome

LIFT_M, _LIFTED_M = 0.15, (0.07, 0.08)
"""A lift to ask for; and the rise under which one has failed, and over which it is done."""
_ARRIVED_M = (0.028, 0.018)
_PARKED_M = 0.01
_WORKED_M = 0.04
_QUARTER_TURN = np.pi / 2


@dataclass(frozen=True, eq=False)
class Assessment:
    """How a step, or the whole attempt, went."""

    outcome: Outcome
    """`UNKNOWN` where the sensors cannot tell, as for how far a door has to go."""
    mistake: Mistake
    """The best explanation, if it did fail."""
    index: int
    """The sample at which it was done, as far as it was."""


@dataclass(frozen=True, eq=False)
class Holding:
    step: Step
    contact: Contact
    attempt: Try
    grip: Grip
    destination: Landmark | None
    is_last: bool

    def read(self) -> Assessment:
        follow = {
            "lift": self._lift,
            "carry": self._carry,
            "place": self._place,
            "turn": self._turn,
        }
        reading = follow.get(self.step.verb, self._work)()
        if reading.outcome is Outcome.SUCCESS:
            return reading
        return replace(reading, mistake=self._cause(reading))

    def _cause(self, shortfall: Assessment) -> Mistake:
        """What kept the hand from finishing. Often that lies back in the grasp."""
        contact, grip, verb = self.contact, self.grip, self.step.verb
        mention, off_centre = self.step.target, contact.off_centre(grip.start)
        moved = contact.hand.stirred(grip)
        stirred, slip = moved or grip.end + 1, contact.hand.slip(grip)
        if verb == "carry" and self._parked(stirred):
            return shortfall.mistake
        if grip.ending is not EventKind.DROP and (verb in ("carry", "place") or not off_centre):
            slip = None  # A thing that stays in hand was only squaring up.
        if slip is not None and stirred < slip <= grip.end:
            phrase = f"lost its hold of the {mention}"
            phrase += f", after closing {contact.goal.missed_by(grip.start)}" * off_centre
            return Mistake(slip, Category.CONTACT_INSTABILITY, phrase, contact.goal)
        if slip is not None or (off_centre and not (moved and verb in ("carry", "place"))):
            return contact.miss(self.attempt)
        if not moved and grip.ending:
            return contact.miss(self.attempt)
        goal = shortfall.mistake.goal
        if shortfall.outcome is Outcome.FAILURE and goal.position is None:
            goal = contact.goal
        if not moved:
            phrase = f"held the {mention} and went no further"
            return Mistake(grip.start, Category.NO_ACTION, phrase, goal)
        if grip.ending and verb != "place" and shortfall.outcome is Outcome.FAILURE:
            phrase = f"let go of the {mention} too soon"
            return Mistake(grip.end, Category.INCORRECT_SEQUENCE, phrase, goal)
        return replace(shortfall.mistake, goal=goal)

    def _parked(self, since: int) -> bool:
        """Whether the hand, having moved its load, stood still with it for a second."""
        path = self.contact.hand.path[since : self.grip.end + 1]
        gone = np.linalg.norm(path[RATE_HZ:] - path[:-RATE_HZ], axis=1)
        away = np.linalg.norm(path[RATE_HZ:] - path[:1], axis=1) > _WORKED_M
        return bool(((gone < _PARKED_M) & away).any())

    @property
    def _travel(self) -> float:
        path = self.contact.hand.path[self.grip.span]
        return float(np.linalg.norm(path - path[0], axis=1).max())

    @property
    def _turned(self) -> float:
        """The furthest turn from the grasp, with its sign."""
        headings = self.contact.hand.headings[self.grip.span]
        return float((headings - headings[0])[np.abs(headings - headings[0]).argmax()])

    def _lift(self, lifted_m: tuple[float, float] = _LIFTED_M) -> Assessment:
        hand, mention = self.contact.hand, self.step.target
        heights = hand.path[self.grip.span, 2] - hand.path[self.grip.start, 2]
        index, risen = self.grip.start + int(heights.argmax()), float(heights.max())
        goal = Goal(hand, "lift", mention, self.contact.aim + np.array([0, 0, LIFT_M]))
        phrase = f"held the {mention} but raised it {risen * 100:.1f} cm"
        mistake = Mistake(index, Category.TRAJECTORY_DEVIATION, phrase, goal)
        if risen > lifted_m[0] and self.contact.off_centre(self.grip.start):
            mistake = self.contact.miss(self.attempt)
        elif risen > lifted_m[0]:
            phrase = f"rose without a firm hold of the {mention}"
            mistake = Mistake(
                self.grip.start, Category.CONTACT_INSTABILITY, phrase, self.contact.goal
            )
        return Assessment(_grade(risen, *lifted_m), mistake, index)

    def _carry(self) -> Assessment:
        hand, grip = self.contact.hand, self.grip
        if self.destination is None or self.step.destination is None:
            return self._unlocated()
        spot = self.destination.aim("carry")
        goal = Goal(hand, "carry", self.step.destination, spot)
        index = hand.closest(spot, grip.start, grip.end + 1)
        phrase = f"carried the {self.step.target} {goal.missed_by(index)}"
        mistake = Mistake(index, Category.TRAJECTORY_DEVIATION, phrase, goal)
        gaps = np.linalg.norm(hand.path[grip.span] - spot, axis=1)
        # The object is as far from the destination as the tool, but for how it sits in the hand.
        seated = (hand.path[max(hand.seized(grip) - 1, grip.start)] - self.contact.aim) * [1, 0, 1]
        carried = np.linalg.norm(hand.path[grip.span] - seated - spot, axis=1)
        # A later step needs it still to be there.
        moment = slice(None) if self.is_last or carried.min() > _ARRIVED_M[1] else slice(-2, None)
        gap = float(carried[moment].min()) if grip.ending is EventKind.OPEN else carried.min()
        if gap > _ARRIVED_M[1] > gaps[moment].min() and self.contact.off_centre(grip.start):
            mistake = self.contact.miss(self.attempt)
        return Assessment(_grade(-gap, -_ARRIVED_M[0], -_ARRIVED_M[1]), mistake, index)

    def _place(self) -> Assessment:
        hand, grip, mention = self.contact.hand, self.grip, self.step.target
        if self.destination is None or self.step.destination is None:
            return self._unlocated()
        spot = self.destination.aim("place")
        goal = Goal(hand, "place", self.step.destination, spot)
        index = grip.end if grip.ending else hand.closest(spot, grip.start)
        across, above = hand.across(spot)[index], hand.path[index, 2] - spot[2]
        there = across < NEAR_M / 2 and above < NEAR_M
        if there and grip.ending is None:
            phrase = f"brought the {mention} to the {goal.target} but kept hold of it"
            goal = Goal(hand, "release", mention, spot)
            return Assessment(
                Outcome.UNKNOWN, Mistake(index, Category.NO_ACTION, phrase, goal), index
            )
        category = Category.MISALIGNMENT if across < NEAR_M else Category.TRAJECTORY_DEVIATION
        if grip.ending and across < NEAR_M <= above:
            category = Category.INCORRECT_SEQUENCE
        phrase = (
            f"{'let go of' if grip.ending else 'carried'} the {mention} {goal.missed_by(index)}"
        )
        outcome = _grade(-across, -2 * NEAR_M, -NEAR_M / 2)
        if outcome is Outcome.SUCCESS and not there:
            outcome = Outcome.UNKNOWN if grip.ending else Outcome.FAILURE
        return Assessment(outcome, Mistake(index, category, phrase, goal), index)

    def _unlocated(self) -> Assessment:
        """The destination was not seen, so any move may have been the right one."""
        goal = Goal(self.contact.hand, self.step.verb, self.step.destination or self.step.target)
        phrase = f"did not bring the {self.step.target} to its place"
        index = min(self.contact.hand.rests_from(self.grip.start), self.grip.end)
        mistake = Mistake(index, Category.TRAJECTORY_DEVIATION, phrase, goal)
        return Assessment(_grade(self._travel, _WORKED_M, np.inf), mistake, index)

    def _turn(self) -> Assessment:
        """Words give no angle, so a turn is a quarter, and half to take something off."""
        hand, grip, turned = self.contact.hand, self.grip, self._turned
        enough = _QUARTER_TURN * (2 if self.step.comes_off else 1)
        if self.step.comes_off:
            lift = self._lift((0.04, 0.065))
            if lift.outcome is not Outcome.FAILURE or abs(turned) > 0.9 * enough:
                return lift
        headings = hand.headings[grip.span] - hand.headings[grip.start]
        index = grip.start + int((np.abs(headings) >= abs(turned) - 0.03).argmax())
        heading = hand.headings[grip.start] + full_turn(self.step, turned)
        goal = Goal(hand, "turn", self.step.target, self.contact.target.aim("turn"), heading)
        phrase = f"turned the {self.step.target} by only {abs(np.degrees(turned)):.0f} degrees"
        outcome = _grade(abs(turned), 0.85 * enough, np.inf)
        if self.step.comes_off:
            outcome = Outcome.FAILURE
        return Assessment(outcome, Mistake(index, Category.ROTATION_ERROR, phrase, goal), index)

    def _work(self) -> Assessment:
        """Nothing says where a door or a drawer ends, so the goal has no position."""
        hand, grip, verb = self.contact.hand, self.grip, self.step.verb
        index = min(hand.rests_from(grip.start), grip.end)
        phrase = (
            f"moved the {self.step.target} {self._travel * 100:.1f} cm, which did not {verb} it"
        )
        goal = Goal(hand, verb, self.step.target)
        mistake = Mistake(index, Category.TRAJECTORY_DEVIATION, phrase, goal)
        return Assessment(_grade(self._travel, _WORKED_M, np.inf), mistake, index)


def full_turn(step: Step, turned: float) -> float:
    """The turn to ask for. Only what stays on may open clockwise, if clearly begun that way."""
    whole = max(_QUARTER_TURN * (2 if step.comes_off else 1), abs(turned)) + STIRRED_RAD
    return -whole if turned < -_QUARTER_TURN / 2 and not step.comes_off else whole


def _grade(amount: float, fails_under: float, done_over: float) -> Outcome:
    if amount < fails_under:
        return Outcome.FAILURE
    return Outcome.SUCCESS if amount > done_over else Outcome.UNKNOWN
