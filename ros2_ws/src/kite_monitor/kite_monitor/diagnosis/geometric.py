"""Explains an attempt by where the tool went, relative to the objects that the cameras located."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kite_monitor.diagnosis.events import GRIPPER_KINDS
from kite_monitor.diagnosis.intent import Intent
from kite_monitor.diagnosis.survey import Landmark
from kite_monitor.findings import Event, EventKind
from roboretry_core.arrays import Floats
from roboretry_core.failure import Category, Correction, Failure, Outcome
from roboretry_core.sensing import nearest
from roboretry_core.wording import MISSES, advise, spell_offset, vector

NEAR_M = 0.05
TOUCH_M = 0.011
"""The fingertips meet an object when the tool is about this far above its top."""
_BELOW_TOP_M = {"press": 0.004, "grasp": 0.015, "carry": 0.015}
_PRESSED_M, _CENTRED_M = 0.003, 0.012
_LIFTED_M, _ARRIVED_M = 0.07, 0.012
_PLAUSIBLE, _DOUBTFUL = 1e-3, 0.05
"""A look-alike's odds against the favourite: to be blamed for a failure, and to cloud a success."""


@dataclass(frozen=True, eq=False)
class Approach:
    """One arm's attempt among located objects. `candidates` are of the kind that was asked for."""

    arm: str
    frame: str
    intent: Intent
    times: Floats
    path: Floats
    """[times, 3] tool positions."""
    events: Sequence[Event]
    candidates: Sequence[Landmark]
    destination: Landmark | None

    def judge(self, verdict: Outcome | None) -> tuple[Outcome, Failure | None]:
        """What the geometry shows. Told of a failure, it always gives its best explanation."""
        assert self.intent.target is not None
        wanted = self.intent.target
        target, *others = sorted(self.candidates, key=lambda each: -each.match(wanted))
        engaged = self._engagement()
        if engaged is None:
            closest = self._closest(self._aim(target, self._verb))
            near = self._gap(closest, target.top) < NEAR_M
            category = Category.MISALIGNMENT if near else Category.TRAJECTORY_DEVIATION
            return Outcome.FAILURE, self._failure(category, closest, target, "ended its approach")

        handled = min(self.candidates, key=lambda each: self._gap(engaged, each.top))
        if handled is not target and self._gap(engaged, handled.top) < NEAR_M:
            return Outcome.FAILURE, self._wrong_object(engaged, handled, target)
        follow = self._press if self._verb == "press" else self._grasp
        outcome, failure = follow(engaged, target)
        odds = others[0].match(wanted) / max(target.match(wanted), 1e-12) if others else 0
        if verdict is not Outcome.FAILURE:
            if outcome is Outcome.SUCCESS and odds > _DOUBTFUL:
                return Outcome.UNKNOWN, None
            return outcome, failure if outcome is Outcome.FAILURE else None
        # Hindsight: all went well and yet it failed, so a look-alike was the one meant.
        if outcome is Outcome.SUCCESS and odds > _PLAUSIBLE:
            return Outcome.FAILURE, self._wrong_object(engaged, target, others[0])
        return Outcome.FAILURE, failure

    def _press(self, engaged: int, target: Landmark) -> tuple[Outcome, Failure]:
        offsets = self.path - target.top
        centred = np.linalg.norm(offsets[:, :2], axis=1) < _CENTRED_M
        failure = self._failure(Category.MISALIGNMENT, engaged, target, "came down")
        if (centred & (offsets[:, 2] < _PRESSED_M)).any():
            return Outcome.SUCCESS, failure
        return self._unless_cut_short(engaged), failure

    def _grasp(self, engaged: int, target: Landmark) -> tuple[Outcome, Failure]:
        strokes = [event for event in self.events if event.kind in GRIPPER_KINDS]
        grasps = [index for index, event in enumerate(strokes) if event.kind is EventKind.GRASP]
        if grasps:
            taken, *later = [nearest(self.times, e.time_s) for e in strokes[grasps[-1] :]]
            if not later:
                return self._carry(taken, target)
            if self.path[taken : later[0] + 1, 2].max() - self.path[taken, 2] > 0.01:
                slipped = strokes[grasps[-1] + 1].kind is EventKind.DROP
                category = Category.CONTACT_INSTABILITY if slipped else Category.INCORRECT_SEQUENCE
                story = f"The gripper {'lost' if slipped else 'let go of'} the {self.intent.target}"
                story += " after lifting it."
                return Outcome.FAILURE, self._advised(category, later[0], target, "grasp", story)
        offset = self.path[engaged] - self._aim(target, "grasp")
        closed = any(nearest(self.times, event.time_s) == engaged for event in strokes)
        early = closed and offset[2] > np.linalg.norm(offset[:2])
        category = Category.PREMATURE_CLOSURE if early else Category.MISALIGNMENT
        failure = self._failure(category, engaged, target, "closed" if closed else "came down")
        return self._unless_cut_short(engaged), failure

    def _carry(self, taken: int, target: Landmark) -> tuple[Outcome, Failure]:
        """The object is still held at the end."""
        category = Category.TRAJECTORY_DEVIATION
        if self.destination:
            spot = self._aim(self.destination, "carry")
            closest = self._closest(spot, taken)
            place = self._place(self.path[closest] - spot)
            story = f"The {self.intent.target} was carried {place} the {self.intent.destination}."
            failure = self._advised(category, closest, self.destination, "carry", story)
            arrived = np.linalg.norm(self.path[taken:] - spot, axis=1).min() < _ARRIVED_M
            return Outcome.SUCCESS if arrived else self._unless_cut_short(closest), failure
        highest = taken + int(self.path[taken:, 2].argmax())
        risen = self.path[highest, 2] - self.path[taken, 2]
        story = f"The gripper held the {self.intent.target} but raised it {risen * 100:.1f} cm."
        correction = Correction(self.arm, str(self.intent.target), "lift")
        failure = Failure(
            float(self.times[highest]), category, story, advise(correction), correction
        )
        if self.intent.destination:
            return Outcome.UNKNOWN, failure
        return Outcome.SUCCESS if risen > _LIFTED_M else Outcome.FAILURE, failure

    def _engagement(self) -> int | None:
        """The first sample at which the tool is down at a candidate, or closes to grasp."""
        offsets = self.path[:, None] - [candidate.top for candidate in self.candidates]
        down = (np.linalg.norm(offsets[..., :2], axis=2) < NEAR_M) & (offsets[..., 2] < TOUCH_M)
        arrivals = np.flatnonzero(down.any(axis=1)).tolist()
        if self._verb == "press":
            return min(arrivals, default=None)
        closings = [
            nearest(self.times, event.time_s)
            for event in self.events
            if event.kind in (EventKind.GRASP, EventKind.EMPTY_CLOSE, EventKind.CLOSE)
        ]
        # Open fingers pass beside an object, so coming down counts only where they stay on top.
        if closings and self.path[closings[0], 2] < self.path[min(arrivals, default=0), 2] - 0.008:
            return closings[0]
        return min(arrivals[:1] + closings[:1], default=None)

    def _unless_cut_short(self, index: int) -> Outcome:
        """A recording that ends just as the tool arrives does not show whether it did its job."""
        return Outcome.FAILURE if self.times[-1] - self.times[index] > 0.55 else Outcome.UNKNOWN

    def _closest(self, spot: Floats, first: int = 0) -> int:
        gaps = np.linalg.norm(self.path[first:] - spot, axis=1)
        return first + int(np.argmax(gaps < gaps.min() + 0.004))

    def _gap(self, index: int, point: Floats) -> float:
        return float(np.linalg.norm(self.path[index] - point))

    @property
    def _verb(self) -> str:
        return self.intent.verb or "grasp"

    @staticmethod
    def _place(offset: Floats) -> str:
        """Such as "1.2 cm too far left for"."""
        place = spell_offset(vector(offset), MISSES)
        return f"{place} for" if place else "right at"

    @staticmethod
    def _aim(landmark: Landmark, subgoal: str) -> Floats:
        return np.asarray(landmark.top - [0, 0, _BELOW_TOP_M[subgoal]])

    def _wrong_object(self, index: int, handled: Landmark, meant: Landmark) -> Failure:
        name = f"the {handled.label}"
        if handled.label == str(self.intent.target):
            name = f"a look-alike {handled.kind}"
        story = f"The gripper went for {name} instead of the {self.intent.target}."
        return self._advised(Category.INCORRECT_TARGET, index, meant, self._verb, story)

    def _failure(self, category: Category, index: int, target: Landmark, action: str) -> Failure:
        offset = self.path[index] - self._aim(target, self._verb)
        story = f"The gripper {action} {self._place(offset)} the {self.intent.target}."
        return self._advised(category, index, target, self._verb, story)

    def _advised(
        self, category: Category, index: int, landmark: Landmark, subgoal: str, story: str
    ) -> Failure:
        name = self.intent.destination if subgoal == "carry" else self.intent.target
        residual = vector(self._aim(landmark, subgoal) - self.path[index])
        correction = Correction(self.arm, str(name), subgoal, self.frame, residual)
        return Failure(float(self.times[index]), category, story, advise(correction), correction)
