"""The sim oracle: labels a failed attempt from simulator truth, in place of the paper's human.

An attempt *engages* at the first instant when the hand touches a prop or, in a grasp task, is told
to close. The first rule that holds gives the category and the time:

1. `no_action`: the tool never got 3 cm from its start. Time 0.
2. Never engaged. `misalignment` if the tool came within 5 cm of its aim, otherwise
   `trajectory_deviation`. The time is that of the closest approach, so stalls and time-outs are
   dated where progress ended.
3. `incorrect_target`: on engaging, the tool was within 5 cm of a distractor and nearer to it than
   to the target. The time of engaging.
4. The target was held 1 cm off the table, and is not held at the end. `incorrect_sequence` if the
   gripper had been told to open, otherwise `contact_instability`. The time it was lost.
5. The target is held at the end. `trajectory_deviation`, at the closest approach to the goal or,
   with no goal, at the highest point.
6. `rotation_error`: on engaging, the tool was tilted by over 20 degrees. The time of engaging.
7. `premature_closure`: it engaged by closing, further above its aim than beside it. That time.
8. `misalignment`, at the time of engaging.

The monitor shares none of this code.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from roboretry_core.arrays import Floats
from roboretry_core.failure import Category, Correction, Failure
from roboretry_core.wording import advise, vector
from sim_bridge.tasks.base import GOAL, TARGET, Layout, Task, Truth
from sim_bridge.tasks.skills import UP, aim

NEAR_M = 0.05
_WHAT_HAPPENED = {
    Category.NO_ACTION: "The arm never set off for the {}.",
    Category.MISALIGNMENT: "The gripper was not lined up with the {}.",
    Category.TRAJECTORY_DEVIATION: "The gripper did not get to where it should {verb} the {}.",
    Category.INCORRECT_TARGET: "The gripper went for something other than the {}.",
    Category.INCORRECT_SEQUENCE: "The gripper let go of the {} before the task was done.",
    Category.CONTACT_INSTABILITY: "The {} slipped out of the gripper.",
    Category.ROTATION_ERROR: "The gripper met the {} at the wrong angle.",
    Category.PREMATURE_CLOSURE: "The gripper closed before it was down at the {}.",
}


def label_failure(
    task: Task, layout: Layout, history: Sequence[Truth], arm: str, frame: str
) -> Failure:
    category, moment, subgoal, desired = _classify(task, history)
    labels = {prop.name: prop.label for prop in layout.props}
    target = labels[GOAL if subgoal == "carry" else TARGET]
    correction = Correction(
        arm, target, subgoal, frame, vector(desired - moment.tool), vector(moment.tilt)
    )
    verb = subgoal if subgoal != "carry" else "bring"
    description = _WHAT_HAPPENED[category].format(labels[TARGET], verb=verb)
    return Failure(moment.time_s, category, description, advise(correction), correction)


def _classify(task: Task, history: Sequence[Truth]) -> tuple[Category, Truth, str, Floats]:
    """The category, the instant, the subgoal to redo, and where the tool belongs for it."""
    first, last = history[0], history[-1]
    spot = aim(first, TARGET, task.verb)
    if all(_gap(truth.tool, first.tool) < 0.03 for truth in history):
        return Category.NO_ACTION, first, task.verb, spot

    grasps = task.verb == "grasp"
    engaged = next((t for t in history if t.touched or (grasps and t.closing)), None)
    if engaged is None:
        closest = _closest(history, spot)
        near = _gap(closest.tool, spot) < NEAR_M
        category = Category.MISALIGNMENT if near else Category.TRAJECTORY_DEVIATION
        return category, closest, task.verb, spot

    gaps = {name: _gap(engaged.tool, top) for name, top in first.tops.items() if name != GOAL}
    nearest = min(gaps, key=gaps.__getitem__)
    if nearest != TARGET and gaps[nearest] < NEAR_M:
        return Category.INCORRECT_TARGET, engaged, task.verb, spot

    raised = [i for i, t in enumerate(history) if t.held == TARGET and t.moved[TARGET][2] > 0.01]
    if raised and last.held != TARGET:
        lost = next(truth for truth in history[raised[-1] :] if truth.held != TARGET)
        category = Category.CONTACT_INSTABILITY if lost.closing else Category.INCORRECT_SEQUENCE
        return category, lost, task.verb, spot
    if last.held == TARGET:
        carried = [truth for truth in history if truth.held == TARGET]
        if GOAL in first.tops:
            goal = aim(first, GOAL, "carry")
            return Category.TRAJECTORY_DEVIATION, _closest(carried, goal), "carry", goal
        highest = max(carried, key=lambda truth: float(truth.tool[2]))
        return Category.TRAJECTORY_DEVIATION, highest, "lift", spot + 0.12 * UP

    offset = engaged.tool - spot
    if np.linalg.norm(engaged.tilt) > np.radians(20):
        return Category.ROTATION_ERROR, engaged, task.verb, spot
    if grasps and engaged.closing and offset[2] > np.linalg.norm(offset[:2]):
        return Category.PREMATURE_CLOSURE, engaged, task.verb, spot
    return Category.MISALIGNMENT, engaged, task.verb, spot


def _closest(history: Sequence[Truth], spot: Floats) -> Truth:
    """The first instant within 5 mm of the closest approach."""
    least = min(_gap(truth.tool, spot) for truth in history)
    return next(truth for truth in history if _gap(truth.tool, spot) <= least + 0.005)


def _gap(one: Floats, other: Floats) -> float:
    return float(np.linalg.norm(one - other))
