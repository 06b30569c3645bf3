"""The sim oracle: labels a failed attempt from simulator truth, in place of the paper's human.

At each instant the task's expert says which *step* is due (a verb, a prop and an arm) and where the
tool belongs for it. The step to blame is the one due at the end. If that first fell due under 3 s
before the end, time simply ran out, and the step that was due for longest is blamed instead.

A hand *engages* when it newly touches something that is no earlier step's prop or, in a grasp, is
told to close. The first rule that holds gives the category and the time.

For a press or a grasp:

1. `no_action`: the tool stayed within 3 cm of where it was when the step fell due. That time.
2. The prop was held and moved 1 cm or 0.2 rad, then lost. `contact_instability` if the gripper was
   still told to close, otherwise `incorrect_sequence`. The time it was lost.
3. Never engaged. `misalignment` if the tool came within 5 cm of its place, otherwise
   `trajectory_deviation`. The time of the closest approach, so that stalls and time-outs are dated
   where progress ended.
4. On engaging, the tool was within 5 cm of another prop that can be handled, and nearer to it.
   `incorrect_sequence` if that is the second step's prop, otherwise `incorrect_target`.
5. `rotation_error`: on engaging, the tool was over 20 degrees from the right orientation.
6. `premature_closure`: it engaged by closing, further above its place than beside it.
7. `misalignment`.

Rules 4 to 7 are dated at the first engaging. A second button that went down before the first is
`incorrect_sequence` before all else. For a step with the prop in hand, the time is that of the
closest approach to the step's goal:

8. `rotation_error` for a turn, `incorrect_sequence` for a release, else `trajectory_deviation`.

The residual is the step's goal minus the tool's pose at that time. For a press or a grasp the goal
is the one that held just before engaging, since a retry restores the scene.

The monitor shares none of this code.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.failure import Category, Correction, Failure
from roboretry_core.wording import advise, vector
from sim_bridge.tasks.base import GOAL, SECOND, TARGET, Hand, Layout, Move, Step, Task, Truth

NEAR_M = 0.05
_LATE_S = 3.0
_WHAT_HAPPENED = {
    Category.NO_ACTION: "The arm never set off for the {}.",
    Category.MISALIGNMENT: "The gripper was not lined up with the {}.",
    Category.TRAJECTORY_DEVIATION: "The gripper did not get to where it belonged for the {}.",
    Category.INCORRECT_TARGET: "The gripper went for something other than the {}.",
    Category.INCORRECT_SEQUENCE: "The gripper handled the {} out of turn.",
    Category.CONTACT_INSTABILITY: "The {} slipped out of the gripper.",
    Category.ROTATION_ERROR: "The gripper was at the wrong angle for the {}.",
    Category.PREMATURE_CLOSURE: "The gripper closed before it was down at the {}.",
}


def label_failure(task: Task, layout: Layout, history: Sequence[Truth], frame: str) -> Failure:
    blamed = _blame(history, [task.expert(truth) for truth in history])
    category, index, goal = blamed.classify()
    step, hand = blamed.step, blamed.hands[index]
    prop = next(prop for prop in layout.props if prop.name == step.prop)
    target = prop.label if prop.label in layout.instruction else prop.kind
    correction = Correction(
        step.arm or next(iter(history[0].hands)),
        target,
        step.verb,
        frame,
        vector(goal.position - hand.tool),
        vector(hand.tilt + np.array([0, 0, goal.turn_rad])),
    )
    description = _WHAT_HAPPENED[category].format(target)
    return Failure(history[index].time_s, category, description, advise(correction), correction)


def _blame(history: Sequence[Truth], due: Sequence[Step]) -> _Blamed:
    names = [(step.verb, step.prop, step.arm) for step in due]
    name = names[-1]
    if _out_of_order(history[-1]):
        name = names[0]
    elif history[-1].time_s - history[names.index(name)].time_s < _LATE_S:
        ((name, _),) = Counter(names).most_common(1)
    return _Blamed(history, due, [index for index, each in enumerate(names) if each == name])


def _out_of_order(truth: Truth) -> bool:
    return [name for name in truth.pressed if name in (TARGET, SECOND)][:1] == [SECOND]


@dataclass(frozen=True, eq=False)
class _Blamed:
    history: Sequence[Truth]
    due: Sequence[Step]
    during: Sequence[int]
    """The instants at which the blamed step was due."""

    @property
    def step(self) -> Step:
        return self.due[self.during[0]]

    @cached_property
    def hands(self) -> list[Hand]:
        return [truth.hand(self.step.arm) for truth in self.history]

    def classify(self) -> tuple[Category, int, Move]:
        """The category, the instant, and where the tool belonged then."""
        if self.step.verb not in ("press", "grasp"):
            goals = {index: self.due[index].goal for index in self.during}
            index = self._closest(goals)
            special = {"turn": Category.ROTATION_ERROR, "release": Category.INCORRECT_SEQUENCE}
            return special.get(self.step.verb, Category.TRAJECTORY_DEVIATION), index, goals[index]
        category, index = self._missed()
        return category, index, self._goal(index)

    def _missed(self) -> tuple[Category, int]:
        began, hands = self.during[0], self.hands
        if _out_of_order(self.history[-1]):
            pressed = next(i for i, truth in enumerate(self.history) if SECOND in truth.pressed)
            return Category.INCORRECT_SEQUENCE, pressed
        if all(_gap(hands[index].tool, hands[began].tool) < 0.03 for index in self.during):
            return Category.NO_ACTION, began
        if (lost := self._lost()) is not None:
            slipped = hands[lost].closing
            return Category.CONTACT_INSTABILITY if slipped else Category.INCORRECT_SEQUENCE, lost
        if (engaged := self._engaged()) is None:
            closest = self._closest({index: self._goal(index) for index in self.during})
            near = _gap(hands[closest].tool, self._goal(closest).position) < NEAR_M
            return Category.MISALIGNMENT if near else Category.TRAJECTORY_DEVIATION, closest

        hand, goal = hands[engaged], self._goal(engaged)
        top_points = self.history[self._untouched].top_points
        gaps = {name: _gap(hand.tool, top) for name, top in top_points.items() if name != GOAL}
        nearest = min(gaps, key=gaps.__getitem__)
        if nearest != self.step.prop and gaps[nearest] < NEAR_M:
            early = nearest == SECOND
            return Category.INCORRECT_SEQUENCE if early else Category.INCORRECT_TARGET, engaged
        if np.hypot(np.linalg.norm(hand.tilt), goal.turn_rad) > np.radians(20):
            return Category.ROTATION_ERROR, engaged
        offset = hand.tool - goal.position
        if self.step.verb == "grasp" and hand.closing and offset[2] > np.linalg.norm(offset[:2]):
            return Category.PREMATURE_CLOSURE, engaged
        return Category.MISALIGNMENT, engaged

    @cached_property
    def _untouched(self) -> int:
        """The last instant at which the step was due and the hand had surely moved nothing."""
        engaged = self._engaged() or len(self.history)
        return max((index for index in self.during if index < engaged - 1), default=self.during[0])

    def _goal(self, index: int) -> Move:
        """The goal as it stood then, seen from the tool at another instant."""
        goal = self.due[self._untouched].goal
        turned = self.hands[index].heading - self.hands[self._untouched].heading
        return Move(goal.position, goal.turn_rad - turned)

    def _lost(self) -> int | None:
        name, began, carried = self.step.prop, self.history[self.during[0]], False
        for index in range(self.during[0], self.during[-1] + 1):
            truth = self.history[index]
            if self.hands[index].held == name:
                joint = name in truth.joints
                turned = joint and abs(truth.joints[name].position - began.joints[name].position)
                risen = joint or truth.top_points[name][2] - began.top_points[name][2] > 0.01
                carried |= turned > 0.2 or (
                    risen and _gap(truth.top_points[name], began.top_points[name]) > 0.01
                )
            elif carried and all(hand.held != name for hand in self.hands[index : index + 3]):
                return index
        return None

    def _engaged(self) -> int | None:
        done = {step.prop for step in self.due[: self.during[0]]} - {self.step.prop}
        for index in range(self.during[0] + 1, len(self.history)):
            hand, before = self.hands[index], self.hands[index - 1]
            met = {name.removesuffix("_housing") for name in hand.touched - before.touched} - done
            if met or (self.step.verb == "grasp" and hand.closing and not before.closing):
                return index
        return None

    def _closest(self, goals: dict[int, Move]) -> int:
        """The first instant within 5 mm of the closest approach. A radian counts as 5 cm."""
        gaps = {
            index: _gap(self.hands[index].tool, goal.position) + 0.05 * abs(goal.turn_rad)
            for index, goal in goals.items()
        }
        least = min(gaps.values())
        return next(index for index, gap in gaps.items() if gap <= least + 0.005)


def _gap(one: Floats, other: Floats) -> float:
    return float(np.linalg.norm(one - other))
