"""Follows an attempt through the instruction's steps, given which object each one means."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit, logit

from kite_monitor.diagnosis import jointed
from kite_monitor.diagnosis.blame import Goal, Mistake
from kite_monitor.diagnosis.contact import NEAR_M, Contact, Try
from kite_monitor.diagnosis.events import RATE_HZ
from kite_monitor.diagnosis.hands import Grip, Hand
from kite_monitor.diagnosis.holding import Assessment, Holding
from kite_monitor.diagnosis.locator import ObjectLocator
from kite_monitor.embedded.landmarks import Landmark, candidates
from kite_monitor.embedded.plan import Step
from kite_monitor.findings import EventKind
from roboretry_core.failure import Category, Outcome

_PRESSED_M = 0.0055
"""The tool's height over a button's top at which the fingertips have pushed it in."""
_ON_BUTTON_M = 0.02
_LEAST_HOLD = RATE_HZ // 2
_BUSY = RATE_HZ
"""A hand that moved within this many samples of the end ran out of time."""


@dataclass(eq=False)
class Hypothesis:
    """One reading of the attempt. `hands` and `targets` hold one for each step."""

    steps: Sequence[Step]
    hands: Sequence[Hand]
    targets: Sequence[Landmark]
    scene: Sequence[Landmark]
    locator: ObjectLocator
    _made_good: list[Mistake] = field(default_factory=list)
    """Misses that a later try made up for. They still cost time."""
    _held: tuple[Contact, Grip] | None = None

    def read(self) -> Assessment:
        since, doubted = 0, None
        for number, step in enumerate(self.steps):
            others = [each for each in self.targets if each is not self.targets[number]]
            subgoal = "press" if step.verb == "press" else "grasp"
            hand, target = self.hands[number], self.targets[number]
            contact = Contact(hand, subgoal, step.target, target, self.scene, others)
            if step.verb == "press":
                reading = self._press(contact, since)
            elif self._held and self._held[0].hand is not hand and self._held[1].end > since:
                reading = self._take_over(contact, since, *self._held)
            else:
                reading = self._grasp(step, contact, since, number == len(self.steps) - 1)
            if reading.outcome is Outcome.FAILURE:
                # A hand that misses a lid or a door can still knock it shut.
                knocked = step.verb == "close" and not self.locator.at_the_end(target)
                if doubted and doubted.mistake.goal.subgoal == "carry":
                    reading = replace(reading, mistake=doubted.mistake)
                return replace(reading, outcome=Outcome.UNKNOWN) if knocked else reading
            doubted = doubted or (reading if reading.outcome is Outcome.UNKNOWN else None)
            since = min(reading.index, hand.last)
        return doubted or reading

    def _press(self, contact: Contact, since: int) -> Assessment:
        misses: list[Mistake] = []
        for attempt in contact.tries(since):
            handled = contact.handled(attempt)
            if handled is contact.target and (chance := self._pressed(contact, attempt)) > 0.5:
                stuck = attempt.deepest - attempt.start > 2 * _BUSY
                self._made_good += misses + [contact.miss(attempt)] * stuck
                outcome = Outcome.SUCCESS if chance > 0.9 else Outcome.UNKNOWN
                return Assessment(outcome, [*misses, contact.miss(attempt)][0], attempt.end + 1)
            if attempt.start > since or not since:
                misses.append(contact.miss(attempt))
            early = handled in self.targets[list(self.targets).index(contact.target) + 1 :]
            if early and handled and self._pressed(replace(contact, target=handled), attempt) > 0.5:
                return Assessment(Outcome.FAILURE, contact.miss(attempt), attempt.end)
        return self._unfinished(contact, since, misses)

    def _pressed(self, contact: Contact, attempt: Try) -> float:
        """The chance that this try pushed the button in: by how deep it went, and by its light."""
        hand, top = contact.hand, contact.target.top
        heights = np.where(hand.across(top) < _ON_BUTTON_M, hand.path[:, 2] - top[2], 1.0)
        lowest = heights[attempt.start : attempt.end + 1].min()
        if lowest > max(heights.min() + 0.002, _PRESSED_M - 0.002) or lowest == 1:
            return 0.0
        by_light = 0.0
        if seen := self.locator.at_the_end(contact.target):
            lit = np.average([each.lit for each in seen], weights=[each.score**2 for each in seen])
            by_light = logit(np.clip(lit, 0.01, 0.99))
        return float(expit(np.clip((_PRESSED_M - lowest) / 0.001, -3, 3) + by_light))

    def _grasp(self, step: Step, contact: Contact, since: int, is_last: bool) -> Assessment:
        reading = self._follow_holds(step, contact, since, is_last)
        if step.verb not in jointed.VERBS or reading.outcome is Outcome.SUCCESS:
            return reading
        holds = [grip for each in contact.tries(since) if (grip := self._hold(contact, each))]
        holds += [grip for grip in contact.hand.grips if holds and _regrasps(grip, holds, contact)]
        mistake = jointed.blame_holds(step, contact, sorted(holds, key=lambda it: it.start))
        return replace(reading, mistake=mistake or reading.mistake)

    def _follow_holds(self, step: Step, contact: Contact, since: int, is_last: bool) -> Assessment:
        places = candidates(self.scene, step.destination) if step.destination else {}
        destination = next((each for each in places if each is not contact.target), None)
        misses: list[Mistake] = []
        best = None
        for attempt in contact.tries(since):
            if (grip := self._hold(contact, attempt)) is None:
                misses.append(contact.miss(attempt))
                continue
            reading = Holding(step, contact, attempt, grip, destination, is_last).read()
            self._held = contact, grip
            if reading.outcome is Outcome.SUCCESS:
                self._made_good += misses
                return reading
            parked = (
                step.verb == "carry" and reading.mistake.category is Category.TRAJECTORY_DEVIATION
            )
            if (parked or grip.ending is None) and not self._out_of_time(contact.hand, grip):
                return reading
            misses.append(reading.mistake)
            if reading.outcome is Outcome.UNKNOWN:
                arrived = reading.mistake.goal.subgoal == "carry"
                best = reading if arrived else replace(reading, mistake=misses[0])
        return best or self._unfinished(contact, since, misses)

    def _take_over(self, contact: Contact, since: int, giver: Contact, given: Grip) -> Assessment:
        """One hand takes what another holds, which must then, and only then, let go."""
        part = self.locator.locate_held(contact.mention, giver.hand, contact.hand, given, since)
        contact = replace(contact, target=part or contact.target, out_of_turn=[])
        hand, misses = contact.hand, []
        for attempt in (each for each in contact.tries(since) if each.start <= given.end):
            grip = self._hold(contact, attempt)
            if grip is None or grip.end < given.end:
                misses.append(contact.miss(attempt))
            elif given.ending is None:
                if earlier := (misses or self._made_good) * (hand.last - grip.start < 2 * _BUSY):
                    return Assessment(Outcome.FAILURE, earlier[0], hand.last)
                if contact.off_centre(grip.start):
                    return Assessment(Outcome.FAILURE, contact.miss(attempt), hand.last)
                goal = Goal(giver.hand, "release", giver.mention, giver.hand.path[grip.start])
                phrase = f"kept hold of the {giver.mention} after the other had taken it"
                mistake = Mistake(grip.start, Category.NO_ACTION, phrase, goal)
                return Assessment(Outcome.FAILURE, mistake, hand.last)
            elif grip.start <= given.end:
                phrase = f"did not keep hold of the {contact.mention}"
                index = grip.end if grip.ending else given.end
                mistake = Mistake(index, _lost(grip), phrase, contact.goal)
                self._held = contact, grip
                kept = grip.ending is None
                return Assessment(Outcome.SUCCESS if kept else Outcome.FAILURE, mistake, given.end)
        slip = giver.hand.slip(replace(given, start=max(given.start, since - _BUSY)))
        index = given.end if slip is None else slip
        if (given.ending or slip) and not (misses and misses[0].index < index):
            category = _lost(given) if slip is None else Category.CONTACT_INSTABILITY
            phrase = f"{'let go of' if slip is None else 'lost its hold of'} the {giver.mention}"
            phrase += " before the other had taken it"
            return Assessment(Outcome.FAILURE, Mistake(index, category, phrase, giver.goal), since)
        return self._unfinished(contact, since, misses)

    @staticmethod
    def _hold(contact: Contact, attempt: Try) -> Grip | None:
        """The try's grip, if it closed on the target."""
        grip = attempt.grip
        closed_on = grip and (grip.ending is None or grip.end - grip.start >= _LEAST_HOLD)
        return grip if closed_on and contact.handled(attempt) is contact.target else None

    @staticmethod
    def _out_of_time(hand: Hand, grip: Grip | None = None) -> bool:
        """Whether the hand was still at work at the end; with this grip, if one is given."""
        if grip and grip.ending:
            return False
        return hand.last - max([hand.rests_from(), *(grip.start for grip in hand.grips)]) < _BUSY

    def _unfinished(self, contact: Contact, since: int, misses: Sequence[Mistake]) -> Assessment:
        """The step's first miss; or, if it was on its way, the miss that used up the time."""
        hand = contact.hand
        first = misses[0] if misses else contact.never_came(since)
        late = hand.last - first.index < 1.5 * _BUSY and self._out_of_time(hand)
        if self._made_good and (late or hand.last - since < 2 * _BUSY):
            first = self._made_good[0]
        return Assessment(Outcome.FAILURE, first, hand.last)


def _regrasps(grip: Grip, holds: Sequence[Grip], contact: Contact) -> bool:
    """Whether a later grip took the part again, where an earlier hold had left it."""
    path, earlier = contact.hand.path, [each for each in holds if each.end < grip.start]
    if grip in holds or not earlier or grip.ending is EventKind.EMPTY_CLOSE:
        return False
    return bool(np.linalg.norm(path[grip.start] - path[earlier[-1].end]) < NEAR_M)


def _lost(grip: Grip) -> Category:
    """For a hold that ended too soon."""
    opened = grip.ending is EventKind.OPEN
    return Category.INCORRECT_SEQUENCE if opened else Category.CONTACT_INSTABILITY
