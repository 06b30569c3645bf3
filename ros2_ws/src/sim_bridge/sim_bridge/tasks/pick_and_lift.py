"""Hold the named one of three blocks within 2.5 cm of a marker in the air."""

import numpy as np

from sim_bridge.tasks import skills
from sim_bridge.tasks.base import GOAL, TARGET, Layout, Task, Truth, Waypoint
from sim_bridge.tasks.props import PAINT, Stage


def layout(stage: Stage, colour: str) -> Layout:
    target = stage.block(TARGET, colour)
    others = [stage.block(f"other{index}", stage.other_colour(colour)) for index in range(2)]
    instruction = f"pick up the {colour} block and lift it to the target"
    return Layout(instruction, (target, *others, stage.marker(GOAL)))


def succeeded(truth: Truth) -> bool:
    gap = np.linalg.norm(truth.tops[TARGET] - truth.tops[GOAL])
    return truth.held == TARGET and bool(gap <= 0.025)


def expert(truth: Truth) -> Waypoint:
    if not truth.held:
        return skills.grasp(truth, TARGET)
    return skills.carry(truth, GOAL)


TASK = Task(
    name="pick_and_lift",
    verb="grasp",
    subgoals=("move above the block", "grasp the block", "carry the block to the target"),
    colours=tuple(PAINT),
    time_limit_s=7,
    layout=layout,
    succeeded=succeeded,
    expert=expert,
)
